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

- name: django
  split: test
  package: python-django-doc=3:3.2.25-0+deb12u3
  root: usr/share/doc/python-django-doc/html
  jobs:
    - ask: >-
        Our code has workarounds for these Django bugs, and I want to note when each can go. Find the ticket and the
        release that fixed it, and cite that release's notes.
      columns: [the ticket's number in digits, 'the release, such as "1.8.1"']
      in: releases/*
      rows:
        - {item: "Prefetching a generic relation blew up when its content type key was a custom one.", is: ["31190", "3.0.3"], says: "#31190"}
        - {item: "A model whose default sort order held an expression made a deprecation warning itself fail.", is: ["30463", "2.2.2"], says: "#30463"}
        - {item: "With migrations switched off for the test database, its tables were never created.", is: ["32012", "3.1.2"], says: "database setting (#32012)"}
        - {item: "In the admin's side navigation, action links broke across lines in Chinese and Japanese.", is: ["31853", "3.1.1"], says: "#31853"}
        - {item: "An inline's check for edit permission was handed an object on the add page, where it should get None.", is: ["30050", "2.1.5"], says: "#30050"}
        - {item: "Line breaks appeared between the parts of a widget that is made of several inputs. Give the fix in the 2.0 series.", is: ["28890", "2.0.1"], says: "#28890", in: releases/2.*}
    - ask: >-
        A customer is still on Django 2.2.7, and I need arguments for the latest 2.2 patch release. List the bug fixes
        since their version that the notes describe as possible loss of data. Cite the notes of the 2.2 release with each.
      columns: [the ticket's number in digits, 'that release, such as "1.8.1"']
      in: releases/2.2.*
      rows:
        - {is: ["31031", "2.2.8"], says: "#31031"}
        - {is: ["30953", "2.2.8"], says: "#30953"}
        - {is: ["31073", "2.2.9"], says: "#31073"}
        - {is: ["31246", "2.2.11"], says: "#31246"}
        - {is: ["31866", "2.2.16"], says: "#31866"}
        - {is: ["31863", "2.2.16"], says: "#31863"}
    - ask: >-
        We run Django on MariaDB and MySQL. Which bug fixes in the patch releases of 3.0, 3.1 and 3.2 name either of those
        databases? Cite the notes of the release with each.
      columns: [the ticket's number in digits, 'that release, such as "1.8.1"']
      in: releases/3.*
      rows:
        - {is: ["31312", "3.0.4"], says: "#31312"}
        - {is: ["31936", "3.1.1"], says: "#31936"}
        - {is: ["31965", "3.1.1"], says: "#31965"}
        - {is: ["32645", "3.2.1"], says: "#32645"}
        - {is: ["32793", "3.2.4"], says: "#32793"}
        - {is: ["32503", "3.2.5"], says: "#32503"}
        - {is: ["32832", "3.2.5"], says: "#32832"}

- name: httpd
  split: test
  package: apache2-doc=2.4.68-1~deb12u1
  root: usr/share/doc/apache2-doc/manual
  jobs:
    - ask: >-
        Our web servers go from Apache httpd 2.4.59 to 2.4.68. Which directives does the English manual mark as new since
        our version? Leave out older ones whose behaviour changed. Cite the page of each one's module.
      columns: [the directive, 'the version that brought it, such as "2.4.1"']
      in: en/mod/*
      rows:
        - {is: [UNCList, "2.4.60"], says: UNCList Directive}
        - {is: [H2MaxHeaderBlockLen, "2.4.64"], says: H2MaxHeaderBlockLen Directive}
        - {is: [MDCheckInterval, "2.4.60"], says: MDCheckInterval Directive}
        - {is: [MDInitialDelay, "2.4.66"], says: MDInitialDelay Directive}
        - {is: [MDProfile, "2.4.64"], says: MDProfile Directive}
        - {is: [SSLVHostSNIPolicy, "2.4.66"], says: SSLVHostSNIPolicy Directive}
    - ask: >-
        Our fleet runs many versions of Apache httpd. For each wish, find the directive and the version from which the
        English manual says it is available. Cite the page of its module.
      columns: [the directive, 'the version, such as "2.4.1"']
      in: en/mod/*
      rows:
        - {item: "Stop gzip compression from changing a response's entity tag.", is: [DeflateAlterETag, "2.4.58"], says: DeflateAlterETag Directive}
        - {item: "Say after how many failed attempts automatic certificate renewal tries the next authority.", is: [MDRetryFailover, "2.4.54"], says: MDRetryFailover Directive}
        - {item: "Keep WebDAV from looking up locks whenever a client lists properties.", is: [DavLockDiscovery, "2.4.55"], says: DavLockDiscovery Directive}
        - {item: "Keep the correction of misspelt URLs from offering files that differ only in their extension.", is: [CheckBasenameMatch, "2.4.50"], says: CheckBasenameMatch Directive}
        - {item: "Give CGI programs a time limit of their own, in the module for non-threaded servers.", is: [CGIScriptTimeout, "2.4.59"], says: CGIScriptTimeout Directive}

- name: cmake
  split: test
  package: cmake-doc=3.25.1-1
  root: usr/share/doc/cmake-data/html/_sources
  jobs:
    - ask: >-
        We raised cmake_minimum_required, and these things changed. Find the policy behind each and the CMake version that
        introduced it. Cite the policy's own page.
      columns: [the policy's id, 'the version, such as "3.1"']
      rows:
        - {item: "Files unpacked from a downloaded archive now carry the time of unpacking.", is: [CMP0135, "3.24"], says: "versionadded:: 3.24", in: policy/CMP0135.*}
        - {item: "A loop's variable is no longer defined once the loop is over.", is: [CMP0124, "3.21"], says: "versionadded:: 3.21", in: policy/CMP0124.*}
        - {item: "The first configure no longer leaves CC and CXX in the environment of the programs that it starts.", is: [CMP0132, "3.24"], says: "versionadded:: 3.24", in: policy/CMP0132.*}
        - {item: "A word where a list position should be is now an error.", is: [CMP0121, "3.21"], says: "versionadded:: 3.21", in: policy/CMP0121.*}
        - {item: "The Elbrus compiler is no longer identified as GCC.", is: [CMP0129, "3.23"], says: "versionadded:: 3.23", in: policy/CMP0129.*}
        - {item: "The macOS disk image no longer shows our licence agreement.", is: [CMP0133, "3.24"], says: "versionadded:: 3.24", in: policy/CMP0133.*}
    - ask: >-
        Our project may now require CMake 3.24 instead of 3.23. Which target properties are new in 3.24, by their own
        reference pages? Leave out older ones that only gained a value. Cite each one's page.
      columns: [the property as its page's title spells it]
      rows:
        - {is: [COMPILE_WARNING_AS_ERROR], says: "versionadded:: 3.24", in: prop_tgt/COMPILE_WARNING_AS_ERROR.*}
        - {is: [INTERFACE_HEADER_SETS_TO_VERIFY], says: "versionadded:: 3.24", in: prop_tgt/INTERFACE_HEADER_SETS_TO_VERIFY.*}
        - {is: [INTERFACE_LINK_LIBRARIES_DIRECT], says: "versionadded:: 3.24", in: prop_tgt/INTERFACE_LINK_LIBRARIES_DIRECT.*}
        - {is: [INTERFACE_LINK_LIBRARIES_DIRECT_EXCLUDE], says: "versionadded:: 3.24", in: prop_tgt/INTERFACE_LINK_LIBRARIES_DIRECT_EXCLUDE.*}
        - {is: [LINK_LIBRARY_OVERRIDE], says: "versionadded:: 3.24", in: prop_tgt/LINK_LIBRARY_OVERRIDE.*}
        - {is: [LINK_LIBRARY_OVERRIDE_<LIBRARY>], says: "versionadded:: 3.24", in: prop_tgt/LINK_LIBRARY_OVERRIDE_LIBRARY.*}
        - {is: [VERIFY_INTERFACE_HEADER_SETS], says: "versionadded:: 3.24", in: prop_tgt/VERIFY_INTERFACE_HEADER_SETS.*}
        - {is: [VS_DOTNET_STARTUP_OBJECT], says: "versionadded:: 3.24", in: prop_tgt/VS_DOTNET_STARTUP_OBJECT.*}
        - {is: [VS_NO_COMPILE_BATCHING], says: "versionadded:: 3.24", in: prop_tgt/VS_NO_COMPILE_BATCHING.*}
        - {is: [WATCOM_RUNTIME_LIBRARY], says: "versionadded:: 3.24", in: prop_tgt/WATCOM_RUNTIME_LIBRARY.*}
        - {is: [XCODE_XCCONFIG], says: "versionadded:: 3.24", in: prop_tgt/XCODE_XCCONFIG.*}

- name: latex
  split: test
  package: texlive-latex-base-doc=2022.20230122-3
  root: usr/share/doc/texlive-doc/latex
  files: [base/ltnews*.pdf, base/*guide.pdf, base/*-doc.pdf, tools/*.pdf]
  jobs:
    - ask: >-
        Our journal's authors reported these LaTeX problems over the years. For each, find the issue of LaTeX News that
        announces the cure and the GitHub issue that it refers to. Cite the announcement.
      columns: [the number of the LaTeX News issue, the GitHub issue's number in digits]
      in: base/ltnews*
      rows:
        - {item: "A citation with nothing between its braces gave no warning.", is: ["35", "790"], says: github issue 790}
        - {item: "A line pushed to the left in a multi-line equation lost its text if it began with the word plus.", is: ["35", "714"], says: github issue 714}
        - {item: "The commands for French quotation marks were named after a bird.", is: ["29", "65"], says: which is a sea bird}
        - {item: "The class for conference proceedings could not do two-sided footers.", is: ["35", "704"], says: github issue 704}
        - {item: "A y with a macron came out as the wrong Unicode character.", is: ["32", "326"], says: github issue 326}
    - ask: >-
        I'm modernising a thesis class, and want to drop packages and hacks. For each need, find what the LaTeX kernel
        or its standard packages now offer, and the issue of LaTeX News that introduced it. Cite the announcement.
      columns: [the name of the command or key without a backslash, the number of the LaTeX News issue]
      in: base/ltnews*
      rows:
        - {item: "Repeating the mark of an earlier footnote by its label, without footmisc.", is: [footref, "33"], says: using the new command \footref}
        - {item: "Printing a robust command's real definition on the terminal.", is: [ShowCommand, "32"], says: \ShowCommand knows that}
        - {item: "Describing an included picture for readers who cannot see it.", is: [alt, "34"], says: "A new key, alt, has been added"}
        - {item: "Ending a column in multicols early without stretching its contents.", is: [newcolumn, "34"], says: This version also adds \newcolumn}
        - {item: "Calling a command whose name is built from text, without an @ in the code.", is: [UseName, "35"], says: \UseName}
    - ask: >-
        A manuscript loads these packages of LaTeX's tools bundle: array, bm, dcolumn, enumerate, hhline, longtable,
        multicol, showkeys, tabularx, varioref, xr and xspace. The printer's TeX dates from the end of 2020. By the front
        pages of their own manuals, which of them were last revised in 2021 or later? Cite that page.
      columns: [the package, 'its version as printed, such as "v1.0a"']
      rows:
        - {is: [array, [v2.5g, 2.5g]], says: version number v2.5g, in: tools/array.pdf}
        - {is: [bm, [v1.2f, 1.2f]], says: version number v1.2f, in: tools/bm.pdf}
        - {is: [longtable, [v4.17, "4.17"]], says: version number v4.17, in: tools/longtable.pdf}
        - {is: [multicol, [v1.9d, 1.9d]], says: version number v1.9d, in: tools/multicol.pdf}
        - {is: [showkeys, [v3.18, "3.18"]], says: version number v3.18, in: tools/showkeys.pdf}
        - {is: [varioref, [v1.6f, 1.6f]], says: version number v1.6f, in: tools/varioref.pdf}
