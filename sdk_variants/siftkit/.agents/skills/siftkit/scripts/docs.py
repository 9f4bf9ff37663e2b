"""Compact, citable search over a siftkit index. SKILL.md documents every call."""
import math
import re
from array import array
from collections import Counter, defaultdict
from fnmatch import fnmatch
from functools import lru_cache

import siftkit

STOP = set("a an the of to in on for and or is are be by with that this it as at from how what which when was its do does".split())
LANGS = set("da de es fr it ja ko pl pt pt-br ru tr zh zh-cn zh-tw".split())
NOISE = re.compile(r"(^|/)(_static|_images|style|images)/|\.(css|svg|js|dtd)$|(genindex|bookindex|keyword_index|doc_\w+_crossref)[^/]*$")
LEADER = re.compile(r"(?: ?\.){6}")


def flat(text):
    return " ".join(re.sub(r"[§¶]|``|[-=~^]{4,}", "", text).split())


def natural(text):
    return [int(x) if x.isdecimal() else x for x in re.split(r"(\d+)", re.sub(r"\.[a-z]+$", "", text))]


@lru_cache(100_000)
def stem(w):
    if len(w) > 3:
        w = re.sub(r"i(es|ed)$", "y", w)
        w = re.sub(r"(?<![su])s$", "", w)
        w = re.sub(r"(?<=...)(ation|ion|ing|ed|ly|ment|er)$", "", w)
        w = re.sub(r"(?<=...)(ate|at|e)$", "", w)
        w = re.sub(r"(?<=..)([a-z])\1$", r"\1", w)
        w = re.sub(r"(?<=...)is$", "iz", w)
    return w


@lru_cache(100_000)
def _word(word):
    parts = re.findall(r"\d+(?:\.\d+)+|[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", word))
    whole = [w for w in re.findall(r"\w+", word) if w not in parts]
    return [stem(w) for w in map(str.lower, parts + whole) if w not in STOP]


def terms(text):
    return [t for word in text.split() for t in _word(word)]


def is_term(line):
    """Whether a line looks like the name that opens an entry."""
    if line.endswith(("§", "::")) and not line.startswith(".."):
        return line.endswith("§") or len(line.split()) < 5
    if re.match(r"\S+ \((default:|read-only)", line):
        return True
    return len(line) < 70 and bool(re.fullmatch(r"(?:[`$]*-{0,2}[A-Za-z_][\w.<>*/`-]*(?<!\.)(?: \([^()]*\)| <\w+>)*|--?[A-Za-z]\S*(?: \S+){0,2}(?<!\.))", line))


def _lines(p):
    text = p["text"]
    if p["page"]:
        text = re.sub(r"(?<!\w)([A-Z]\w*_)\n(?=[A-Z])", r"\1", text)  # a name wrapped at an underscore
        # A short name shares its line with its description.
        text = re.sub(r"(?m)(?<=\.\n)((?:[A-Z][A-Z_\d]{2,}|--?[a-zA-Z][\w-]*|[a-z][a-z_-]+)(?: <\w>| \(-\w\))*) (?=[A-Z][a-z]* [a-z])", r"\1\n", text)
        text = re.sub(r"\b([\w.]+)\s\(https?:[^()]{0,80}?=\s*\1\s*\)", r"\1", text)  # a link that only repeats the name
    return text.split("\n")


class Bm25:
    def __init__(self, texts):
        self.post, self.size = defaultdict(lambda: array("i")), []
        for i, text in enumerate(texts):
            words = terms(text)
            self.size.append(len(words))
            for word, n in Counter(words).items():
                self.post[word].extend((i, n))
        self.mean = sum(self.size) / max(1, len(self.size)) or 1

    def idf(self, word):
        return math.log(1 + len(self.size) / (len(self.post.get(word, ())) / 2 + 0.5))

    def scores(self, words):
        out = defaultdict(float)
        for word in words:
            idf = self.idf(word)
            post = self.post.get(word, ())
            for i, n in zip(post[::2], post[1::2]):
                out[i] += idf * n * 1.8 / (n + 0.8 * (0.5 + 0.5 * self.size[i] / self.mean))
        return out


class Docs:
    def __init__(self, index):
        self.index = index if isinstance(index, siftkit.Index) else siftkit.Index.open(index)
        self.passages = siftkit.retrieve("", index=self.index, limit=None)
        for p in self.passages:
            p["path"] = p.get("path") or p["url"]
            p["heading"] = p.get("heading") or ""
            p.setdefault("page", None)
        self.passages.sort(key=lambda p: (natural(p["path"]), p["path"], p.get("passage") or 0))
        self.paths = list(dict.fromkeys(p["path"] for p in self.passages))
        self._english = any(p.startswith("en/") for p in self.paths)
        self._entries = None
        sizes = Counter(p["path"] for p in self.passages)
        self._short = {p["path"]: p["text"] for p in self.passages if sizes[p["path"]] == 1 and not p["heading"]}

    def _files(self, path):
        if not path:
            return {p for p in self.paths if not NOISE.search(p) and not (self._english and p.split("/")[0] in LANGS)}
        globs = [path] if isinstance(path, str) else path
        found = set()
        for g in globs:
            found |= {p for p in self.paths if fnmatch(p, g) or p.startswith(g.rstrip("/") + "/")} or {
                p for p in self.paths if fnmatch(p, "*/" + g) or fnmatch(p, "*/" + g.rstrip("/") + "/*")
            } & self._files(None)
        if not found:
            print(f"No file matches {path!r}, so all are searched. Paths look like {self.paths[:: len(self.paths) // 8 + 1]}")
        return found or self._files(None)

    def entries(self, path=None, heading=None):
        """Passages cut at each named entry: dicts of path, page, lines, heading, name, text."""
        if self._entries is None:
            self._entries, last = [], None
            for n, p in enumerate(self.passages):
                same = last and (last["path"], last["heading"]) == (p["path"], p["heading"])
                base = {k: p.get(k) for k in ("path", "page", "lines", "heading")} | {"n": n}
                e = base | {"name": last["name"] if same else "", "from": last["from"] if same else p["page"], "text": ""}
                made, body = [e], True
                for line in map(str.strip, _lines(p)):
                    if not line or LEADER.search(line) or (p["page"] and re.fullmatch(r"(Chapter|Appendix) \w+: .* \d+", line)):
                        continue
                    term = is_term(line) and line not in ("Note", "Tip", "Warning", "Caution", "Example")
                    if term and body:
                        e = base | {"name": flat(line).strip("`:"), "from": p["page"], "text": ""}
                        made.append(e)
                    body = not term or line.endswith(("§", ")"))
                    e["text"] += line + "\n"
                self._entries += [x for x in made if x["text"]]
                last = e
        files = self._files(path)
        return [e for e in self._entries if e["path"] in files and self._under(e, heading)]

    def _under(self, e, heading):
        """A short file is one passage with no heading, so its text is searched for the heading."""
        if not heading:
            return True
        return re.search(heading, self._short.get(e["path"]) or e["heading"], re.I | re.M)

    @staticmethod
    def _place(e):
        head = flat(e["heading"].split(" > ")[-1])[:70]
        return e["path"] + (f" p.{e['page']}" if e["page"] else "") + (f" [{head}]" if head else "")

    @staticmethod
    def _cut(e, text, start, end):
        start = text.rfind(" ", 0, start) + 1 if start > 0 else 0
        end = (text + " ").find(" ", min(end, len(text)))
        out = text[start:end] + ("…" if end < len(text) else "")
        if e["name"] and e["name"] not in out:
            return e["name"][:70] + (f" (from p.{e['from']})" if e["from"] != e["page"] else "") + " … " + out
        return ("…" if start else "") + out

    def find(self, *queries, path=None, k=3, width=380):
        """Print the k best entries for each query."""
        allowed = {id(e) for e in self.entries(path) if path or "quickreference" not in e["path"]}
        if not hasattr(self, "_small"):
            self._units = []
            for e in self._entries:
                text = flat(e["text"])
                starts = [0]
                for m in re.finditer(r"(?<=[.!?]) ", text):
                    if m.end() - starts[-1] > 150 and len(text) - m.end() > 150 and len(text) > 450:
                        starts.append(m.end())
                ends = starts[2:] + [len(text)] * 2
                self._units += [(e, text, a, b) for a, b in list(zip(starts, ends))[: max(1, len(starts) - 1)]]
            self._small = Bm25(f"{e['name']} {e['heading'].split(' > ')[-1]} {t[a:b]}" for e, t, a, b in self._units)
            self._large = Bm25(f"{p['path']} {p['heading']} {p['text']}" for p in self.passages)
        for number, query in enumerate(queries, 1):
            print(f"## {number}")
            words = set(terms(query))
            large = self._large.scores(words)
            ranked = sorted(
                (((s + 0.35 * large[self._units[i][0]["n"]]) * (0.6 if self._units[i][0]["path"].lower() == "changelog" else 1), i) for i, s in self._small.scores(words).items() if id(self._units[i][0]) in allowed),
                key=lambda x: (-x[0], x[1]),
            )
            order = terms(query)
            pairs = set(zip(order, order[1:]))

            def phrase(i):  # the query's words count for more side by side
                have = terms(self._units[i][1][self._units[i][2] : self._units[i][3]])
                return 0.25 * sum(min(map(self._small.idf, p)) for p in pairs & set(zip(have, have[1:])))

            ranked = sorted(((s + phrase(i), i) for s, i in ranked[:60]), key=lambda x: (-x[0], x[1]))
            guesses = [w.strip(",;()") for w in query.split() if re.search(r"_|^--|^\$|[a-z][A-Z]|[a-z]\.[a-z]", w)]
            shown, floor, sure = [], 0, False
            for score, i in ranked[:60]:
                e, text, a, b = self._units[i]
                bag = set(terms(text[a:b]))
                if not shown:  # after a convincing best hit, far weaker ones are noise
                    have = words & (bag | set(terms(e["name"])))
                    cover = sum(map(self._small.idf, have)) / sum(self._small.idf(w) for w in words if w in self._small.post)
                    floor = score * (0.72 if cover >= 0.75 else 0.62 if cover >= 0.6 else 0)
                    # The guessed name exists and its entry fits the query, so rivals need only a glance.
                    sure = k <= 5 and cover >= 0.75 and any(re.match(re.escape(g) + r"(?![\w.-])", x) for g in guesses for x in (e["name"], e["heading"].split(" > ")[-1]))
                    floor = score * 0.85 if sure else floor
                if any(e is s[0] for s in shown):
                    continue
                twin = next((s for s in shown if s[0]["path"] != e["path"] and len(bag & s[1]) > 0.75 * len(bag | s[1])), None)
                if twin:
                    twin[3].append(e["path"] + (f" p.{e['page']}" if e["page"] else ""))
                elif len(shown) < k and (score >= floor or k > 5):
                    size = width * 5 // 4 if not shown else width * 5 // 8
                    marks = [(m.start(), set(_word(m[0])) & words) for m in re.finditer(r"\S+", text)]
                    marks = [m for m in marks if m[1]]
                    tries = [0] + [m.end() for m in re.finditer(r"[.!?] ", text)] + [max(0, p - 60) for p, _ in marks]
                    at = max(tries, key=lambda x: round(sum(map(self._small.idf, set().union(*(w for p, w in marks if x <= p < x + size - 40)))), 3))
                    at = max(0, min(at, len(text) - size))
                    if not shown and not e["name"] and k <= 5:  # in running prose, skip opening sentences that are beside the point
                        def gain(x):
                            return sum(map(self._small.idf, set().union(*(w for p, w in marks if x <= p < at + size))))

                        later = [m.end() for m in re.finditer(r"[.!?] (?=[A-Z])", text) if at < m.end() < at + size and gain(m.end()) >= gain(at) - 1e-6]
                        if len(later) > 1:  # keep one for context
                            at, size = later[-2], size - (later[-2] - at)
                    if not shown:  # do not stop just as the matching part begins
                        first = {}
                        for p, ws in marks:
                            if at <= p < at + size:
                                first = dict.fromkeys(ws, p) | first
                        size = max(size, max(first.values(), default=0) - at + 260)
                    stop = re.compile(r"[.!?](?= |$)").search(text, at + size - 60, at + size + 130)
                    out = self._cut(e, text, at, stop.start() if stop and len(text) > at + size else at + size)
                    default = re.search(r"(?i)(?:\S+ ){0,4}\(?defaults?(?::| to| is| value)(?: \S+){1,9}", text)
                    if default and e["name"] and "default" not in out.lower():
                        out += f" {default[0]}…"
                    shown.append((e, bag, out, []))
            for e, _, out, also in shown:
                also = list(dict.fromkeys(also))
                print(f"{self._place(e)} {out}" + (f" (also in {', '.join(also[:4])}{', …' * (len(also) > 4)})" if also else ""))
            if not shown:
                print("no match")
            self._names(query, " ".join(f"{self._place(x[0])} {x[2]}" for x in shown), words, path)

    def _names(self, query, printed, words, path):
        """Look up each rare word or identifier of the query that the hits did not show."""
        seen, left = set(terms(printed)), 2
        for name in query.split():
            name = name.strip(",;()")
            code = re.search(r"_|^--|[a-z][A-Z]|[a-z]\.[a-z]", name)
            own = set(terms(name))
            if not own or not left or name.lower() in printed.lower() or (not code and own <= seen):
                continue
            if not code and min(len(self._large.post.get(w, ())) for w in own) > 6:
                continue
            rx = re.compile(rf"(?<!\w){re.escape(name)}(?![^\W\d])", re.I)
            found = [(e, flat(e["text"])) for e in self.entries(path) if name.lower() in e["text"].lower()]
            if code and not found:
                print(f"({name} not found)")
            found = [(e, t, m) for e, t in found for m in rx.finditer(t)]
            if not found:
                continue

            def worth(x):
                near = words & set(terms(x[1][max(0, x[2].start() - 150) : x[2].end() + 220]))
                return bool(rx.match(x[0]["name"])), sum(map(self._small.idf, near)) if code or near - own else 0

            e, t, m = best = max(found, key=worth)
            if any(worth(best)):
                out = self._cut(e, t, m.start() - 150, m.end() + 220)
                print(self._place(e), out)
                printed, left = printed + " " + out, left - 1

    def date(self, path):
        """The ISO date that heads a release's notes, or None."""
        top = self.text(path)[:700]
        if m := re.search(r"(?:Release date:|Release \S+ On)\s*(\d{4}-\d\d-\d\d)", top):
            return m[1]
        if m := re.search(r"release notes\W*([A-Z][a-z]{2})[a-z]*\.? (\d\d?)\w*, (\d{4})", top):
            months = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
            if m[1] in months:
                return f"{m[3]}-{months.index(m[1]) + 1:02}-{int(m[2]):02}"

    def grep(self, pattern, path=None, heading=None, width=100, limit=40):
        """Print each match with its place, its entry's name and `width` characters either side."""
        rx, count, place, seen, rest = re.compile(pattern, re.I), 0, None, set(), Counter()
        for e in self.entries(path, heading):
            text, spans = flat(e["text"]), []
            for m in rx.finditer(text):
                if spans and m.start() - width <= spans[-1][1]:
                    spans[-1][1] = m.end() + width
                else:
                    spans.append([m.start() - width, m.end() + width])
            for a, b in spans:
                out = self._cut(e, text, a, b)
                if (e["path"], e["page"], e["heading"], out) in seen:
                    continue
                seen.add((e["path"], e["page"], e["heading"], out))
                count += 1
                if limit and count > limit:
                    rest[e["path"]] += 1
                    continue
                if place != self._place(e):
                    place = self._place(e)
                    day = "release" in e["path"] and self.date(e["path"])
                    print(place + (f" released {day}" if day and day not in place else ""))
                print(" ", out)
        print(f"({count} matches" + (f"; NOT SHOWN, raise limit= or narrow path=: {dict(rest.most_common(12))})" if rest else ", all shown)"))

    def text(self, path, heading=None, page=None):
        """The plain text of the files, or of their matching sections or page."""
        files = self._files(path)
        return "\n".join(
            p["text"] for p in self.passages
            if p["path"] in files and page in (None, p["page"]) and self._under(p, heading)
        )

    def files(self, path=None):
        files = self._files(path)
        return [p for p in self.paths if p in files]
