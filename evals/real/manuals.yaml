# Research jobs over software manuals; manuals.py says what the keys mean, and adds the form of the answer to each `ask`.
# A model wrote the jobs and their answers from the files, without siftkit. The build checks each `says` against them.

# --- train

- name: postgresql
  split: train
  package: postgresql-doc-15=15.18-0+deb12u1
  root: usr/share/doc/postgresql-doc-15/html
  jobs:
    - ask: >-
        These are old incidents on our PostgreSQL 15 clusters. For each, find the minor release that fixed it, and cite
        that release's notes.
      columns: ['the release, such as "15.0"']
      in: release-15-*.html
      rows:
        - {item: "Moving a foreign table to another schema left its serial column's sequence behind.", is: ["15.7"], says: move any owned sequences into the new schema}
        - {item: "Rewinding the old primary after a failover threw away WAL segments that it still required.", is: ["15.10"], says: Avoid deleting still-needed WAL files}
        - {item: "Taking a substring of a large, out-of-line text value raised a bogus encoding error.", is: ["15.17"], says: Avoid incorrect complaint of invalid encoding when substring}
        - {item: "Backups tripped over the hidden files that macOS Finder leaves in the data directory.", is: ["15.7"], says: Skip files named .DS_Store}
        - {item: "A trigram index search misbehaved on a regex that can never match.", is: ["15.3"], says: with an unsatisfiable regular expression}
        - {item: "Dropping a multi-gigabyte table did not give most of its disk space back.", is: ["15.1"], says: Fix failure to remove non-first segments of large tables}
    - ask: >-
        We run PostgreSQL 15.13 and will go to 15.17. For the change ticket, list the CVEs that this upgrade newly fixes,
        leaving out older ones that the notes only mention. Cite the notes of the release that first fixed each.
      columns: [the CVE's id, 'that release, such as "15.0"']
      rows:
        - {is: [CVE-2025-8713, "15.14"], says: CVE-2025-8713}
        - {is: [CVE-2025-8714, "15.14"], says: CVE-2025-8714}
        - {is: [CVE-2025-8715, "15.14"], says: CVE-2025-8715}
        - {is: [CVE-2025-12817, "15.15"], says: CVE-2025-12817}
        - {is: [CVE-2025-12818, "15.15"], says: CVE-2025-12818}
        - {is: [CVE-2026-2003, "15.16"], says: CVE-2026-2003}
        - {is: [CVE-2026-2004, "15.16"], says: CVE-2026-2004}
        - {is: [CVE-2026-2005, "15.16"], says: CVE-2026-2005}
        - {is: [CVE-2026-2006, "15.16"], says: CVE-2026-2006, in: release-15-16.html}
    - ask: >-
        One cluster has missed every PostgreSQL 15 minor update. Which of those releases advise, in their own migration
        section, that some indexes be rebuilt after updating? A mere pointer to an earlier release does not count. Cite
        each one's notes.
      columns: ['the release, such as "15.0"', its date as YYYY-MM-DD]
      in: release-15-*.html
      rows:
        - {is: ["15.4", "2023-08-10"], says: "if you use BRIN indexes, it may be advisable to reindex them"}
        - {is: ["15.5", "2023-11-09"], says: It is advisable to REINDEX potentially-affected indexes after installing}
        - {is: ["15.6", "2024-02-08"], says: "If you suspect such corruption, reindex affected indexes"}
        - {is: ["15.13", "2025-05-08"], says: "if you have any BRIN bloom indexes, it may be advisable to reindex"}
        - {is: ["15.14", "2025-08-14"], says: "if you have any BRIN numeric_minmax_multi_ops indexes, it is advisable to reindex"}

- name: git
  split: train
  package: git-doc=1:2.39.5-0+deb12u3
  root: usr/share/doc/git-doc
  jobs:
    - ask: >-
        I'm writing a runbook for our Git servers. For each need, find the setting, option or variable and its documented
        default, and cite a page that states that default.
      columns: ['its name alone, such as "core.editor" or "--depth"', the default as a bare number in the page's own unit]
      rows:
        - {item: "How long Git keeps trying when the file of packed references is locked.", is: [core.packedRefsTimeout, "1000"], says: when trying to lock the packed-refs file}
        - {item: "The system load above which the web interface turns visitors away.", is: [[$maxload, maxload], "300"], says: [$maxload, The default value is 300]}
        - {item: "How many revisions of Subversion's history are asked for in one request.", is: [--log-window-size, "100"], says: log entries per request when scanning Subversion history}
        - {item: "How long a command waits before it starts to show a progress meter.", is: [GIT_PROGRESS_DELAY, "2"], says: seconds to delay before showing optional progress indicators}
        - {item: "How long remembered resolutions of merge conflicts survive garbage collection.", is: [gc.rerereResolved, "60"], says: Records of conflicted merge you resolved earlier are kept}
        - {item: "How many clients the git:// server takes at once.", is: [--max-connections, "32"], says: Maximum number of concurrent clients}
    - ask: >-
        We are about to turn on object checking for pushes. Which of git fsck's messages are, by default, only
        informational or ignored altogether, as opposed to warnings and errors? Cite a page that gives the level.
      columns: [the message's id, its level as the page writes it]
      rows:
        - {is: [badFilemode, INFO], says: badFilemode (INFO)}
        - {is: [badTagName, INFO], says: badTagName (INFO)}
        - {is: [extraHeaderEntry, IGNORE], says: extraHeaderEntry (IGNORE)}
        - {is: [gitattributesSymlink, INFO], says: gitattributesSymlink (INFO)}
        - {is: [gitignoreSymlink, INFO], says: gitignoreSymlink (INFO)}
        - {is: [gitmodulesParse, INFO], says: gitmodulesParse (INFO)}
        - {is: [mailmapSymlink, INFO], says: mailmapSymlink (INFO)}
        - {is: [missingTaggerEntry, INFO], says: missingTaggerEntry (INFO)}

- name: r
  split: train
  package: r-doc-pdf=4.2.2.20221110-2
  root: usr/share/R/doc/manual
  files: [R-*.pdf]
  jobs:
    - ask: >-
        Our CI checks R packages, and I want to control these things. Find the environment variable for each, and cite
        where it is described.
      columns: [the variable]
      rows:
        - {item: "Give up as soon as one check has failed.", is: [_R_CHECK_EXIT_ON_FIRST_ERROR_], says: the check will exit on the first error}
        - {item: "Complain about files that are dated later than now.", is: [_R_CHECK_FUTURE_FILE_TIMESTAMPS_], says: has a timestamp in the future}
        - {item: "Tell us when we depend on a package that has lost its maintainer.", is: [_R_CHECK_ORPHANED_], says: Check if dependencies are orphaned packages}
        - {item: "Set how slow an example has to be before it is reported.", is: [_R_CHECK_EXAMPLE_TIMING_THRESHOLD_], says: set the threshold in seconds for reporting long-running examples}
        - {item: "Cap the time for each try at typesetting the reference manual.", is: [_R_CHECK_PKGMAN_ELAPSED_TIMEOUT_], says: Limit for each attempt at building the PDF package manual}
    - ask: >-
        I build R from source for a cluster and for some Windows desktops. Which environment variable do the manuals give
        for each of these, and where do they explain it?
      columns: [the variable]
      rows:
        - {item: "A workaround for a faulty texi2dvi.", is: [R_TEXI2DVICMD], says: R_TEXI2DVICMD to the value emulation}
        - {item: "Running the package checks of `make check-devel` on several cores.", is: [TEST_MC_CORES], says: TEST_MC_CORES to the maximum number}
        - {item: "Curing access errors on Windows after a source package has been extracted.", is: [R_INSTALL_TAR], says: setting the environment variable R_INSTALL_TAR}
        - {item: "Keeping the machine-wide compiler flags for packages in a file somewhere else.", is: [R_MAKEVARS_SITE], says: specified by environment variable R_MAKEVARS_SITE}
        - {item: "Choosing the symbol lister when packages are checked with a link-time-optimised build.", is: [UserNM], says: set environment variable UserNM}
    - ask: >-
        For a course handout I need to point students at R's own manuals. Name the CRAN package that the manuals give for
        each job, and cite where they say so.
      columns: [the package]
      rows:
        - {item: "Loading black-and-white, grey and colour netpbm pictures.", is: [pixmap], says: has a function read.pnm}
        - {item: "Loading what GNU Octave saved as text.", is: [foreign], says: function read.octave in package foreign}
        - {item: "Talking to MongoDB through its C driver.", is: [mongolite], says: using mongodb's C driver}
        - {item: "Reading both old and new Excel workbooks with a bundled C library.", is: [readxl], says: using an included C library}
        - {item: "Opening netCDF files of version 4, which builds on HDF5.", is: [ncdf4], says: This is handled by package ncdf4}

# --- val

- name: sqlite
  split: val
  package: sqlite3-doc=3.40.1-2+deb12u2
  root: usr/share/doc/sqlite3
  files: ["*.html"]
  jobs:
    - ask: >-
        Our scripts must run on old devices, so I need the first SQLite release with each of these. Cite that release's
        own page of the release log.
      columns: ['the release, such as "3.8.0"']
      rows:
        - {item: "The shell's CSV import skips a byte order mark at the start of the file.", is: ["3.20.0"], says: ignores an initial UTF-8 BOM, in: releaselog/3_20_0.html}
        - {item: "Another database can be attached while a transaction is open.", is: ["3.21.0"], says: DETACH commands to work inside of a transaction, in: releaselog/3_21_0.html}
        - {item: "The shell can hold several databases open at once and switch between those connections.", is: ["3.37.0"], says: Add the .connection command, in: releaselog/3_37_0.html}
        - {item: "The shell's .read takes the output of a command instead of a file.", is: ["3.34.0"], says: now accepts a pipeline in addition to a filename, in: releaselog/3_34_0.html}
        - {item: "The shell's import renames duplicate column headers by itself.", is: ["3.38.0"], says: automatically disambiguates column names, in: releaselog/3_38_0.html}
        - {item: "A shell command sends the result of a query straight to a spreadsheet program.", is: ["3.22.0"], says: Added the .excel command, in: releaselog/3_22_0.html}
    - ask: >-
        We are raising our wrapper's minimum SQLite from 3.25.0 to 3.31.0. Which options of sqlite3_db_config() does the
        release log announce as added after the old minimum, up to and including the new one? Cite the page of the
        release that added each.
      columns: [the option's full name, its numeric value in the C interface, 'the release, such as "3.8.0"']
      rows:
        - {is: [SQLITE_DBCONFIG_DEFENSIVE, "1010", "3.26.0"], says: Added the SQLITE_DBCONFIG_DEFENSIVE, in: releaselog/3_26_0.html}
        - {is: [SQLITE_DBCONFIG_WRITABLE_SCHEMA, "1011", "3.28.0"], says: SQLITE_DBCONFIG_WRITABLE_SCHEMA, in: releaselog/3_28_0.html}
        - {is: [SQLITE_DBCONFIG_DQS_DML, "1013", "3.29.0"], says: SQLITE_DBCONFIG_DQS_DML, in: releaselog/3_29_0.html}
        - {is: [SQLITE_DBCONFIG_DQS_DDL, "1014", "3.29.0"], says: SQLITE_DBCONFIG_DQS_DDL, in: releaselog/3_29_0.html}
        - {is: [SQLITE_DBCONFIG_ENABLE_VIEW, "1015", "3.30.0"], says: SQLITE_DBCONFIG_ENABLE_VIEW, in: releaselog/3_30_0.html}
        - {is: [SQLITE_DBCONFIG_LEGACY_FILE_FORMAT, "1016", "3.31.0"], says: SQLITE_DBCONFIG_LEGACY_FILE_FORMAT, in: releaselog/3_31_0.html}
        - {is: [SQLITE_DBCONFIG_TRUSTED_SCHEMA, "1017", "3.31.0"], says: SQLITE_DBCONFIG_TRUSTED_SCHEMA, in: releaselog/3_31_0.html}
    - ask: >-
        I'm tuning an embedded build of SQLite. Find the compile-time macro for each of these and its documented default,
        and cite a page that states that default.
      columns: [the macro, the default in digits alone]
      rows:
        - {item: "The lowest descriptor number that a database file may get on Unix.", is: [SQLITE_MINIMUM_FILE_DESCRIPTOR, "3"], says: [SQLITE_MINIMUM_FILE_DESCRIPTOR, The default value of N is 3]}
        - {item: "How large a database loaded from a serialized image may grow.", is: [SQLITE_MEMDB_DEFAULT_MAXSIZE, "1073741824"], says: [SQLITE_MEMDB_DEFAULT_MAXSIZE, "1073741824"]}
        - {item: "How deeply the operators of an FTS4 query may nest.", is: [SQLITE_FTS3_MAX_EXPR_DEPTH, "12"], says: [SQLITE_FTS3_MAX_EXPR_DEPTH, The default limit is 12]}
        - {item: "How many SELECTs may be chained with UNION.", is: [SQLITE_MAX_COMPOUND_SELECT, "500"], says: SQLITE_MAX_COMPOUND_SELECT which defaults to 500}
        - {item: "The largest single block of memory that may be requested.", is: [SQLITE_MAX_ALLOCATION_SIZE, "2147483391"], says: [SQLITE_MAX_ALLOCATION_SIZE, "2,147,483,391"]}

- name: postfix
  split: val
  package: postfix-doc=3.7.11-0+deb12u1
  root: usr/share/doc/postfix
  jobs:
    - ask: >-
        Our mail relays go from Postfix 3.6 to 3.7. Which main.cf parameters does the parameter reference mark as
        available from 3.7 on? Count new names for old parameters, but not what was also backported to 3.6. Cite the
        reference.
      columns: [the parameter, its default exactly as the reference gives it]
      in: html/postconf.5.html
      rows:
        - {is: [lmtp_bind_address_enforce, [empty, ""]], says: "lmtp_bind_address_enforce (default: empty)"}
        - {is: [lmtp_min_data_rate, "500"], says: "lmtp_min_data_rate (default: 500)"}
        - {is: [lmtp_per_request_deadline, "no"], says: "lmtp_per_request_deadline (default: no)"}
        - {is: [smtp_bind_address_enforce, "no"], says: "smtp_bind_address_enforce (default: no)"}
        - {is: [smtp_min_data_rate, "500"], says: "smtp_min_data_rate (default: 500)"}
        - {is: [smtp_per_request_deadline, "no"], says: "smtp_per_request_deadline (default: no)"}
        - {is: [smtpd_min_data_rate, "500"], says: "smtpd_min_data_rate (default: 500)"}
        - {is: [smtpd_per_request_deadline, "normal: no, overload: yes"], says: "smtpd_per_request_deadline (default: normal: no, overload: yes)"}
        - {is: [tlsproxy_client_policy_maps, $smtp_tls_policy_maps], says: "tlsproxy_client_policy_maps (default: $smtp_tls_policy_maps)"}
        - {is: [tlsproxy_client_security_level, $smtp_tls_security_level], says: "tlsproxy_client_security_level (default: $smtp_tls_security_level)"}
    - ask: >-
        The help desk has passed on these wishes for our Postfix servers. Find the parameter for each, and the version
        since which it exists. Cite a page that describes the parameter.
      columns: [the parameter, 'the version, such as "2.0"']
      rows:
        - {item: "Someone who was warned that their mail is late should also hear when it finally gets through.", is: [confirm_delay_cleared, "3.0"], says: inform the sender when the delay clears up}
        - {item: "Mail clients should show a bounce in the same conversation as the original message.", is: [enable_threaded_bounces, "3.6"], says: notifications that link to the original message}
        - {item: "Throttle how often one client may try to log in.", is: [smtpd_client_auth_rate_limit, "3.1"], says: The maximal number of AUTH commands that any client is allowed}
        - {item: "Change the timestamp in the names of rotated log files.", is: [maillog_file_rotate_suffix, "3.4"], says: The format of the suffix to append to $maillog_file}
        - {item: "Silently drop NUL bytes from messages instead of refusing them.", is: [message_strip_characters, "2.3"], says: The set of characters that Postfix will remove from message content}
    - ask: >-
        Before I raise compatibility_level on a Postfix server from 2 to 3.6: which parameters does the
        backwards-compatibility guide say will then get another default? Cite the guide.
      columns: [the parameter, the old value that Postfix logs while it still applies]
      in: "*COMPATIBILITY_README*"
      rows:
        - {is: [smtpd_tls_fingerprint_digest, md5], says: smtpd_tls_fingerprint_digest=md5}
        - {is: [smtp_tls_fingerprint_digest, md5], says: smtp_tls_fingerprint_digest=md5}
        - {is: [lmtp_tls_fingerprint_digest, md5], says: lmtp_tls_fingerprint_digest=md5}
        - {is: [smtpd_relay_before_recipient_restrictions, "no"], says: smtpd_relay_before_recipient_restrictions=no}
        - {is: [respectful_logging, "no"], says: respectful_logging=no}

- name: zsh
  split: val
  package: zsh-doc=5.9-4
  root: usr/share/doc/zsh-common
  files: [zsh.pdf]
  jobs:
    - ask: >-
        I'm annotating our team's shared .zshrc. Find the shell option or parameter for each wish, and cite where the
        manual defines it.
      columns: [its name as the manual's entry spells it]
      rows:
        - {item: "Show resource statistics after any command that used a lot of RAM.", is: [REPORTMEMORY], says: commands whose maximum resident set size}
        - {item: "Never suggest certain files when fixing my typos.", is: [CORRECT_IGNORE_FILE], says: pattern during spelling correction of file names}
        - {item: "Get rid of the gap between the right-hand prompt and the edge of the terminal.", is: [ZLE_RPROMPT_INDENT], says: used to give the indentation between the right hand side}
        - {item: "Give the temporary files made by =(...) an extension.", is: [TMPSUFFIX], says: A filename suffix which the shell will use for temporary files}
        - {item: "Tell me when a function overwrites a variable that already exists in an outer scope.", is: [WARN_NESTED_VAR], says: when an existing parameter from an enclosing function scope}
        - {item: "Change the symbol shown after output that did not end in a newline.", is: [PROMPT_EOL_MARK], says: can be used to customize how the end of partial lines}
    - ask: >-
        Our zsh scripts should stop calling external programs. Which loadable module does each of these, and on which page
        does the manual's section on that module begin?
      columns: ['the module, such as "zsh/example"']
      rows:
        - {item: "Reading and setting a file's extended attributes.", is: [zsh/attr], says: The zsh/attr module is used for manipulating}
        - {item: "Getting at the contents of files through an associative array.", is: [zsh/mapfile], says: The zsh/mapfile module provides one special}
        - {item: "Approximating 24-bit colours on a terminal with a small palette.", is: [zsh/nearcolor], says: The zsh/nearcolor module replaces colours}
        - {item: "Driving an interactive program under a pseudo-terminal.", is: [zsh/zpty], says: The zsh/zpty module offers one builtin}
        - {item: "Running a command later, at a given time of day.", is: [zsh/sched], says: The zsh/sched module makes available one builtin}

# --- test

- name: pandas
  split: test
  package: python-pandas-doc=1.5.3+dfsg-2
  root: usr/share/doc/python-pandas-doc/html
  files: [whatsnew/*.html, user_guide/*.html]
  jobs:
    - ask: >-
        Our pipelines have workarounds for these pandas bugs, and I want to note when each can go. Find the GitHub issue
        and the release that fixed it, and cite that release's notes.
      columns: [the issue's number in digits, 'the release, such as "0.25.1"']
      in: whatsnew/*
      rows:
        - {item: "Loading pickled date indexes broke when Python ran with its optimisation switched on.", is: ["42866", "1.3.2"], says: GH42866}
        - {item: "Rank correlation of a frame's columns raised an error on 32-bit machines.", is: ["43588", "1.3.4"], says: GH43588}
        - {item: "Writing to a database crashed while warning that the table's name was not quite the one we gave.", is: ["48733", "1.5.1"], says: GH48733}
        - {item: "Binning values with labels in a Series failed when the bins were to be unordered.", is: ["36603", "1.1.3"], says: GH36603}
        - {item: "Swapping rows and columns lost values if the index had repeats and the columns an extension type.", is: ["42380", "1.3.1"], says: GH42380}
        - {item: "Exporting a styled table to a spreadsheet kept eating RAM.", is: ["49751", "1.5.2"], says: GH49751}
    - ask: >-
        Our data lake is all Parquet. Which fixes in the patch releases of pandas 1.x, so not 1.0.0, 1.1.0 and the like,
        concern reading or writing it? Count one that was undone later, but no mere change of a dependency's minimum
        version. Cite the notes with each.
      columns: [the GitHub issue's number in digits, 'that release, such as "0.25.1"']
      in: whatsnew/v1.?.[1-9].html
      rows:
        - {is: ["31896", "1.0.2"], says: GH31896}
        - {is: ["27679", "1.0.4"], says: GH27679}
        - {is: ["26388", "1.0.4"], says: GH26388, in: whatsnew/v1.0.4.html}
        - {is: ["27596", "1.0.4"], says: GH27596}
        - {is: ["34467", "1.0.5"], says: GH34467}
        - {is: ["43075", "1.3.3"], says: GH43075}
        - {is: ["48944", "1.5.1"], says: GH48944}
    - ask: >-
        A worker on pandas 1.0.5 dies now and then with signal 11. List the fixes in later patch releases, leaving out
        the x.y.0 ones, that the notes describe as a segfault in those or other words. Cite the notes with each.
      columns: [the GitHub issue's number in digits, 'that release, such as "0.25.1"']
      in: whatsnew/v1.?.[1-9].html
      rows:
        - {is: ["35552", "1.1.1"], says: GH35552}
        - {is: ["36727", "1.1.4"], says: GH36727}
        - {is: ["38753", "1.2.1"], says: GH38753}
        - {is: ["43267", "1.3.4"], says: GH43267}
        - {is: ["42130", "1.4.1"], says: GH42130}
        - {is: ["46683", "1.4.3"], says: GH46683}
        - {is: ["46848", "1.4.4"], says: GH46848}

- name: ffmpeg
  split: test
  package: ffmpeg-doc=7:5.1.9-0+deb12u1
  root: usr/share/doc/ffmpeg/manual
  jobs:
    - ask: >-
        I'm documenting our live-streaming presets for FFmpeg. For each need, find the option and its documented default,
        and cite a page that states that default.
      columns: ['its name alone, without a dash', the default as a bare number in the option's own unit]
      rows:
        - {item: "How many HLS segments that have left the playlist stay on disk for slow viewers.", is: [hls_delete_threshold, "1"], says: Set the number of unreferenced segments to keep on disk}
        - {item: "How often a reader polls an HLS playlist that keeps coming back with nothing new.", is: [m3u8_hold_counters, "1000"], says: when it refreshes without new segments}
        - {item: "How long a muxer may hold packets back while it waits for a sparse stream.", is: [max_interleave_delta, "10000000"], says: Set maximum buffering duration for interleaving}
        - {item: "The smallest payload of an elementary stream's packet in a transport stream.", is: [pes_payload_size, "2930"], says: Set minimum PES packet payload in bytes}
        - {item: "How many packets may be kept while working out a stream's codec.", is: [max_probe_packets, "2500"], says: number of buffered packets when probing a codec}
        - {item: "The pause between two tries of the fifo muxer to get a failed output going again.", is: [recovery_wait_time, "5"], says: Waiting time before the next recovery attempt}
    - ask: >-
        We build FFmpeg ourselves. Which filters in the manual's chapter of audio filters, so not sources, sinks or
        multimedia filters, say that they need a switch of configure to be compiled? Cite a page that says so.
      columns: [the filter, the switch with its dashes]
      rows:
        - {is: [asr, --enable-pocketsphinx], says: configure FFmpeg with --enable-pocketsphinx}
        - {is: [bs2b, --enable-libbs2b], says: configure FFmpeg with --enable-libbs2b}
        - {is: [ladspa, --enable-ladspa], says: configure FFmpeg with --enable-ladspa}
        - {is: [lv2, --enable-lv2], says: configure FFmpeg with --enable-lv2}
        - {is: [rubberband, --enable-librubberband], says: configure FFmpeg with --enable-librubberband}
        - {is: [sofalizer, --enable-libmysofa], says: configure FFmpeg with --enable-libmysofa}

- name: linux
  split: test
  package: linux-doc-6.1=6.1.195-1
  root: usr/share/doc/linux-doc-6.1/Documentation
  files: [admin-guide/*, networking/*]
  jobs:
    - ask: >-
        I'm reviewing the sysctl settings of our Linux routers. For each need, find the setting and its documented
        default, and cite the file that states that default.
      columns: ['its name alone, such as "ip_forward"', the default as a bare number in the setting's own unit]
      rows:
        - {item: "How long TCP remembers the lowest round-trip time that it has seen.", is: [tcp_min_rtt_wlen, "300"], says: The window length of the windowed min filter}
        - {item: "How often we answer packets that fall outside a connection's window, against endless ping-pong of acknowledgements.", is: [tcp_invalid_ratelimit, "500"], says: Limit the maximal rate for sending duplicate acknowledgments}
        - {item: "How far out of order one sender's IP fragments may arrive before their queue is given up.", is: [ipfrag_max_dist, "64"], says: which is allowed among fragments which share a common IP source}
        - {item: "How many senders one IPv4 multicast group's filter may name.", is: [igmp_max_msf, "10"], says: addresses allowed in the source filter list}
        - {item: "How many selective acknowledgements may be folded into one.", is: [tcp_comp_sack_nr, "44"], says: Max number of SACK that can be compressed}
        - {item: "How long the firewall remembers a GRE tunnel that has seen steady traffic.", is: [nf_conntrack_gre_timeout_stream, "180"], says: in case there is an GRE stream}
    - ask: >-
        Our sysctl.conf is ten years old. Which settings does Linux's reference of IP sysctls call obsolete or deprecated
        since a kernel version that it names? Cite the reference.
      columns: [the setting as its entry spells it, 'that version, such as "2.6"']
      in: networking/ip-sysctl.rst
      rows:
        - {is: [route/max_size, "3.6"], says: "From linux kernel 3.6 onwards, this is deprecated"}
        - {is: [neigh/default/unres_qlen, "3.3"], says: deprecated in linux 3.3}
        - {is: [ipfrag_low_thresh, "4.17"], says: Obsolete since linux-4.17}
        - {is: [xfrm4_gc_thresh, "4.14"], says: xfrm4_gc_thresh - INTEGER (Obsolete since linux-4.14)}
        - {is: [xfrm6_gc_thresh, "4.14"], says: xfrm6_gc_thresh - INTEGER (Obsolete since linux-4.14)}

- name: gnuplot
  split: test
  package: gnuplot-doc=5.4.4+dfsg1-2
  root: usr/share/doc/gnuplot
  files: [gnuplot.pdf]
  jobs:
    - ask: >-
        I'm polishing the figures of a paper. Find the option of gnuplot's `set` command for each wish, and cite the page
        on which its own section begins.
      columns: ['the option alone, such as "grid"']
      rows:
        - {item: "Spread out points that would lie on top of one another.", is: [jitter], says: "Jitter Syntax: set jitter"}
        - {item: "Put our logo in a corner, without it being a plot of its own.", is: [pixmap], says: "Pixmap Syntax: set pixmap"}
        - {item: "Print negative axis labels with a proper long dash.", is: [minussign], says: Minussign Gnuplot uses the C language library}
        - {item: "Colour the sides of the cube around a 3D surface.", is: [[walls, wall]], says: "Walls Syntax: set walls"}
        - {item: "Have zero degrees at the top of a compass rose, running clockwise.", is: [theta], says: Polar coordinate plots are by default oriented}
    - ask: >-
        Our lab's plotting scripts give surprises. Which option of gnuplot's `set` command cures each, and on which page
        does its own section begin?
      columns: ['the option alone, such as "grid"']
      rows:
        - {item: "An image whose colour channels run from zero to one comes out black.", is: [rgbmax], says: "Rgbmax Syntax: set rgbmax"}
        - {item: "Huge whole numbers wrap around, where we would rather get NaN.", is: [overflow], says: "Overflow Syntax: set overflow"}
        - {item: "Axis labels show a letter u for millionths.", is: [micro], says: format specifier for scientific notation used to generate axis tick labels uses a lower case u}
        - {item: "The bars of a 3D bar chart have no thickness.", is: [boxdepth], says: The set boxdepth command affects only 3D plots}
        - {item: "Our German readers want a comma between the whole part and the fraction.", is: [decimalsign], says: The set decimalsign command selects a decimal sign}
    - ask: >-
        We are pruning the output drivers of our gnuplot build. Which terminals whose names begin with A to G does the
        manual call legacy at the start of their own section? Cite the page of that note.
      columns: [the terminal as its section's title spells it]
      rows:
        - {is: [Aifm], says: "Aifm NOTE: Legacy terminal"}
        - {is: [Corel], says: Corel Legacy terminal}
        - {is: [Dxy800a], says: "Dxy800a Note: legacy terminal"}
        - {is: [Eepic], says: "Eepic Note: Legacy terminal"}
        - {is: [Emxvga], says: "Emxvga Note: legacy terminal"}
        - {is: [Excl], says: "Excl Note: legacy terminal"}
        - {is: [Ggi], says: Ggi Legacy terminal}
        - {is: [Grass], says: "Grass Note: legacy terminal"}
