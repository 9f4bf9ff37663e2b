"""The numbers that shape a search, and the estimates that a run's planning takes from them."""

from skilltune.frozen import Frozen


class SearchSettings(Frozen):
    """The search's constants. Users do not set them; `benchmarks.ablations` changes them to see what each earns."""

    # Measuring the start. A sample is enough, since a rollout under an edit tells of its task too.
    measure_share: float = 0.05  # of the rollouts
    fewest_measured: int = 24  # tasks, so that most groups show a failure
    passing_groups_share: float = 0.15  # of the rollouts, for groups whose sample had no failure to aim at
    convincing_passes: int = 24  # rollouts of a set, before it is believed to leave no failure
    noisy_tries: int = 3  # of one task under one candidate, where a second try may end otherwise

    # Proposing.
    rollouts_per_proposal: int = 7  # on average, for estimates
    prior_trials: float = 6  # of its own, that it takes to outweigh a proposer's prior success rate
    group_patience: float = 0.85  # each try at a group that does not pay leaves it this share of its appeal
    busy_group_share: float = 0.3  # of a group's appeal, while a proposal for it is under way
    most_rejections: int = 3  # of one proposer for one group, until the best set changes
    most_fruitless: int = 50  # proposals in a row that do not join the best set, after which the search has stalled
    room_to_propose: float = 0.125  # of the cap, kept free in what a proposer sees, so it need not guess what to drop
    edit_tokens: int = 250  # a usual edit; with less room than that, proposers are asked for a shorter skill

    # A thorough proposer is asked first, and each of its edits is screened on tasks of every group.
    few_rollouts: int = 100  # after measuring; with no more than that, it may have all of them
    thorough_share: float = 0.5  # of the rollouts and the proposals, where there are more
    many_rollouts: int = 1000  # it leaves the others their share of no more than these
    thorough_proposals: int = 6  # that it may have in any case
    thorough_misses: int = 3  # calls in a row that bring no clear gain or saving
    spread_batches: tuple[int, int] = (4, 8)
    cut_to: float = 0.9  # of the best rewrite's tokens or turns, below which a rival is shorter or quicker
    lost_tasks: float = 1.25  # fewer passed than expected, at which a large edit is pruned; one may be bad luck

    # Screening. It is lenient: a lucky edit costs a few rollouts, and the gate stops it.
    batch: int = 3  # tasks at a time, for an edit that is aimed at failures
    related_tasks: int = 6  # two such batches, from the nearest groups if its own is too small
    unaimed_batches: tuple[int, int] = (4, 8)  # an edit that is aimed at no failure could harm anywhere
    at_risk_score: float = 0.2  # harm cannot show on a task that is expected to score less
    task_jitter: float = 0.15  # in score; it keeps the few hardest tasks from judging every edit
    clear_gain: float = 0.1  # a task; it earns an aimed edit a second batch, and an unaimed one must reach it
    clear_loss: float = 0.15  # a task; an aimed edit that loses less stays, and later rollouts judge it too
    clear_saving: float = 0.1  # of effort, as a logarithm; it does for an edit what a clear gain does
    clear_waste: float = 0.2  # likewise for a clear loss, of an edit that is aimed at effort
    most_replays: int = 120  # programs for one edit, since each takes a sandbox

    # Removing the start's text takes pairs of rollouts, with it and without.
    pairs_in_a_batch: int = 4
    most_pairs: int = 20
    removal_p_value: float = 0.036  # five pairs to none, or seven to one
    hopeful_pair_gain: float = 0.2  # a pair so far; with less, more pairs would seldom reach that p-value

    # The effect model's prior deviations, in probits. Near a score of one half, one probit is about 35 points.
    overall_level: float = 1.4
    group_level: float = 0.7
    task_level: float = 0.55
    effect_where_aimed: float = 1.0
    effect_everywhere: float = 0.1
    effect_on_one_group: float = 0.24
    large_effect: float = 0.8  # everywhere, of a thorough proposer's edit

    # The effort model's prior deviations, in logarithms: 0.7 is a halving or a doubling.
    group_effort: float = 0.4
    task_effort: float = 0.5
    effort_noise: float = 0.3
    saving_where_aimed: float = 0.3
    saving_everywhere: float = 0.15
    large_saving: float = 0.8
    near_enough: float = 0.05  # under the start's score on its task, for an attempt's effort to count, as at the gate

    # Choosing the best set.
    token_price: float = 0.00005  # 100 tokens must earn half a point, which keeps idle edits out of the skill
    effort_price: float = 0.15  # where every task passes, a halving is ranked with a gain of 10 points
    score_first: float = 4  # that price goes with this power of the score, so at one half it is a sixteenth
    no_loss: float = 0.07  # of estimated score; about what one unlucky failure in a dozen rollouts takes off
    least_saving: float = 0.04  # of each edit, which keeps idle ones out of the skill
    shortening_doubt: float = 1.3  # a shorter skill is expected to lose this many times what its tokens save
    layout_handicap: float = 0.02  # without it, chance would change half of the layout settings that do nothing

    # Trials of whole sets, once the proposals have ended.
    whole_set_share: float = 0.2  # of the rollouts, kept from the proposals
    layout_tasks: int = 12  # one of each group, at most
    most_layout_trials: int = 12
    random_layouts: int = 3  # finished trials before TPE takes over from chance
    revisit_tasks: int = 6
    revisits_per_edit: int = 2
    doubtful_edits: int = 6  # that are considered for a revisit, since each costs a pass over all groups
    busy_revisit_share: float = 0.5  # of what a group can teach, while a revisit of it is under way
    worth_knowing: float = 0.0001  # the least expected gain in score that a revisit is made for
    full_skill: float = 0.925  # of the cap; beyond it, an edit has to displace another

    # Looking for a group that the best set breaks.
    harm_share: float = 0.08  # of the rollouts, at most
    harm_tasks: tuple[int, int] = (3, 6)  # of each group at first, and in all if those went badly
    breakable_score: float = 0.4  # under the start; a break cannot show on other tasks
    clearly_helped: float = 0.15  # a group that gains this much is not looked at
    bisection_rollouts: int = 20  # that finding the edit to blame takes, as a rule

    # What the search leaves for the gate.
    gate_share: float = 0.3  # of the rollouts of the search and the gate together
    most_gate_rounds: int = 8
    lost_tasks_share: float = 0.125  # of the rollouts, at most, for running tasks that the gate lost again

    # Overlapping trials.
    one_trial_fills: int = 8  # up to this concurrency, the batches of one trial keep the model busy enough
    queue_ahead: float = 1.5  # rollouts asked for, to each that can run: some have ended and wait for an older trial

    # Each step reads all of these, so a long search must let some go.
    most_modelled_edits: int = 80
    most_spare_edits: int = 40  # survivors that are not in the best set
    recent_trials: int = 1000  # that the sampler learns from
    recent_results: int = 250  # of each proposer, at least, for its briefs
    recent_programs: int = 300  # that replays and free proposers choose from
    programs_kept: int = 1000  # more than that, since a candidate's examples rule some out

    # Cutting a start that is over the cap.
    cut_share: float = 0.5  # of the search's rollouts, at most
    cut_whole_share: float = 0.25  # of those, for finding the tasks that pass with the whole skill
    cut_tasks: int = 60
    cut_batch: int = 8
    cut_tries: int = 10  # of one task
    cut_fill: float = 0.85  # of the cap, that a cut under test fills with sections which no task was seen to need
    settled_risk: float = 0.12  # a task less likely than this to need a moved section is left alone
    needed_chance: float = 0.3  # a section that some task is this likely to need is kept first
    certain_chance: float = 0.75  # beyond it, a need is not worth another rollout
    sections_needed: float = 0.9  # by a task, on average, before any is known
    pass_without_section: float = 0.1  # the chance that a task passes though a section that it needs is gone
    same_needs: float = 0.85  # the chance that two tasks which look the same need the same sections

    @property
    def whole_set_rollouts(self) -> int:
        """The most that are kept from the proposals."""
        return self.most_layout_trials * self.layout_tasks

    def tasks_to_measure(self, training: int, rollouts: float) -> int:
        """On how many of the training tasks a search with that many rollouts measures the start."""
        return int(min(training, max(self.fewest_measured, self.measure_share * rollouts)))

    def gate_rounds(self, measured: int, left: float, proposals: float, *, a_round: int) -> int:
        """How many rounds the gate gets. `left` is for the search after measuring, with one round set aside."""
        searching = min(left, self.rollouts_per_proposal * proposals + self.whole_set_rollouts)
        return max(1, round(min(self.most_gate_rounds, self.gate_share * (measured + searching + a_round) / a_round)))


DEFAULT_SEARCH = SearchSettings()
