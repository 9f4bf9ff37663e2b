# The multi-step jobs; jobs.py says what the keys mean, and adds the form of the answer to each `ask`.
# The slices avoid CVEs that cannot be graded fairly. After a change, run tests/evals/real/test_jobs.py on the real data.

# --- table: the severe CVEs of a period or of some projects, with the vendor's fix and a citation

- id: table-1
  split: train
  ask: >-
    I'm filling a gap in our vulnerability register. Find every CVE that Mozilla rates high or critical in the advisories
    that it announced from February through April 2023, for any of its products.
  slices: [{vendor: mozilla, since: 2023-02-01, until: 2023-04-30}]
  columns: [cve, product, version, url]
- id: table-2
  split: train
  ask: >-
    We host Apache OFBiz, OpenMeetings and HugeGraph for customers. Which of their CVEs with a 2023 or 2024 id does
    Apache rate high or critical, and what fixes each?
  slices: [{vendor: apache, projects: [ofbiz, openmeetings, hugegraph], years: [2023, 2024]}]
  columns: [cve, rating, version, url]
- id: table-3
  split: train
  ask: >-
    An auditor wants the high and critical CVEs of the Node.js security releases from June through October 2023, as the
    project's own posts rate them.
  slices: [{vendor: nodejs, since: 2023-06-01, until: 2023-10-31}]
  columns: [cve, product, version, url]
- id: table-4
  split: val
  ask: >-
    For the spring report: take all advisories that Mozilla announced in April or May 2025, and tabulate
    the CVEs in them whose own impact is high or critical.
  slices: [{vendor: mozilla, since: 2025-04-01, until: 2025-05-31}]
  columns: [cve, rating, product, version, url]
- id: table-5
  split: val
  ask: >-
    Our integration platform is built on Apache Camel, CXF and Pulsar. Put together their CVE-2024 and CVE-2025 flaws
    that are at least high by Apache's own rating.
  slices: [{vendor: apache, projects: [camel, cxf, pulsar], years: [2024, 2025]}]
  columns: [cve, product, version, url]
- id: table-6
  split: val
  ask: >-
    Go through the advisories that the curl project published during 2022, and give me those that it rates medium or
    worse.
  slices: [{vendor: curl, since: 2022-01-01, until: 2022-12-31}]
  ratings: [moderate, high, critical]
  columns: [cve, version, url]
- id: table-7
  split: test
  ask: >-
    Our desktop tooling depends on Mozilla's products and on Node.js. List the CVEs that the vendor itself rates high or
    critical in anything that either of them announced between 1 July and 30 September 2025.
  slices:
    - {vendor: mozilla, since: 2025-07-01, until: 2025-09-30}
    - {vendor: nodejs, since: 2025-07-01, until: 2025-09-30}
  columns: [cve, product, version, url]
- id: table-8
  split: test
  ask: >-
    A team wants to adopt Apache DolphinScheduler, bRPC and ZooKeeper. For the review I need their track record: each
    CVE with an id from 2024 or 2025 that Apache considers high or critical.
  slices: [{vendor: apache, projects: [dolphinscheduler, brpc, zookeeper], years: [2024, 2025]}]
  columns: [cve, product, rating, version, url]

# --- upgrade: what going from one version to another would fix

- id: upgrade-1
  split: train
  ask: >-
    Some kiosks are stuck on Firefox ESR 115.0.2, and the image that we could roll out has ESR 115.4. Which CVEs that
    Mozilla rates high or critical, on any operating system, would that upgrade fix?
  slices: [{vendor: mozilla}]
  upgrade: {product: Firefox ESR, running: 115.0.2, target: "115.4"}
  columns: [cve, version, url]
- id: upgrade-2
  split: train
  ask: >-
    Our firmware has curl 8.11.1. Make the case for moving to 8.16.0: which CVEs of any severity affect our version,
    by curl's advisories, and are gone in that one? Ignore build options.
  slices: [{vendor: curl}]
  upgrade: {product: curl, running: 8.11.1, target: 8.16.0}
  ratings: &all [low, moderate, high, critical]
  columns: [cve, rating, version]
- id: upgrade-3
  split: train
  ask: >-
    The analytics team runs Apache Superset 3.1.0 and plans to go to 4.1.0. What are all the CVEs that Apache says
    affect the version they have and that the upgrade closes?
  slices: [{vendor: apache, projects: [superset]}]
  upgrade: {product: Apache Superset, running: 3.1.0, target: 4.1.0}
  ratings: *all
  columns: [cve, rating, version]
- id: upgrade-4
  split: val
  ask: >-
    A change request takes Thunderbird from 128.4 to 128.8. Attach the CVEs that Mozilla's Thunderbird advisories say
    this fixes, leaving out those of low impact.
  slices: [{vendor: mozilla}]
  upgrade: {product: Thunderbird, running: "128.4", target: "128.8"}
  ratings: [moderate, high, critical]
  columns: [cve, rating, version]
- id: upgrade-5
  split: val
  ask: >-
    Production is pinned to Node.js 22.4.0. If we bump it to 22.13.1, which CVEs from the project's security releases
    do we get rid of? Count every severity and platform.
  slices: [{vendor: nodejs}]
  upgrade: {product: Node.js, running: 22.4.0, target: 22.13.1}
  ratings: *all
  columns: [cve, rating, version, url]
- id: upgrade-6
  split: val
  ask: >-
    We found a forgotten Apache Zeppelin 0.10.1 server. Going by Apache's affected versions, which CVEs with an id of
    2023 or later does it have that 0.11.1 no longer has?
  slices: [{vendor: apache, projects: [zeppelin], years: [2023, 2024, 2025]}]
  upgrade: {product: Apache Zeppelin, running: 0.10.1, target: 0.11.1}
  ratings: *all
  columns: [cve, rating, version]
- id: upgrade-7
  split: test
  ask: >-
    A supplier's appliance bundles curl 8.4.0, and they offer a build with 8.11.0. Whatever the severity or TLS backend,
    which of curl's CVEs apply to the old version and not to the new?
  slices: [{vendor: curl}]
  upgrade: {product: curl, running: 8.4.0, target: 8.11.0}
  ratings: *all
  columns: [cve, rating, version, url]
- id: upgrade-8
  split: test
  ask: >-
    Tonight's maintenance moves Apache Tomcat from 10.1.40 to 10.1.47. For the ticket, work out from the Tomcat
    project's own CVE records every flaw that we are exposed to now and won't be afterwards, whatever the configuration.
  slices: [{vendor: apache, projects: [tomcat]}]
  upgrade: {product: Apache Tomcat, running: 10.1.40, target: 10.1.47}
  ratings: *all
  columns: [cve, rating, version]

# --- triage: a scanner's findings, checked against each vendor

- id: triage-1
  split: train
  ask: "Our scanner flagged these as urgent: {cves}. Keep only the ones that their own vendor rates high or critical."
  slices:
    - {vendor: mozilla, cves: [CVE-2023-32215, CVE-2023-32205, CVE-2023-32206, CVE-2023-32214, CVE-2023-32211]}
    - {vendor: apache, cves: [CVE-2025-47713, CVE-2023-26513, CVE-2025-59302, CVE-2024-46911]}
    - {vendor: nodejs, cves: [CVE-2023-23918, CVE-2023-23920]}
    - {vendor: curl, cves: [CVE-2025-10966]}
  columns: [cve, rating, version, url]
- id: triage-2
  split: train
  ask: >-
    Policy says that we patch whatever the upstream vendor rates moderate or above. Which of these open findings need a
    patch? {cves}
  slices:
    - {vendor: mozilla, cves: [CVE-2023-37211, CVE-2023-37202, CVE-2023-37210, CVE-2023-37204]}
    - {vendor: apache, cves: [CVE-2025-35003, CVE-2024-23673, CVE-2025-48768]}
    - {vendor: nodejs, cves: [CVE-2023-23936, CVE-2023-24807]}
    - {vendor: curl, cves: [CVE-2025-13034, CVE-2025-14524, CVE-2025-14819]}
  ratings: [moderate, high, critical]
  columns: [cve, product, version, url]
- id: triage-3
  split: train
  ask: "A customer's questionnaire asks about {cves}. Look up what the vendor itself says of each of them."
  slices:
    - {vendor: mozilla, cves: [CVE-2022-22740, CVE-2022-0511, CVE-2022-22739, CVE-2022-22744]}
    - {vendor: apache, cves: [CVE-2022-36125, CVE-2025-26521, CVE-2025-59454]}
    - {vendor: nodejs, cves: [CVE-2023-30585, CVE-2023-39333]}
    - {vendor: curl, cves: [CVE-2025-14017, CVE-2025-15079]}
  ratings: *all
  columns: [cve, rating, version]
- id: triage-4
  split: val
  ask: >-
    The pentest report lists {cves}. I only have time for those that are high or critical according to the people who
    make the software, so drop the rest.
  slices:
    - {vendor: mozilla, cves: [CVE-2022-28289, CVE-2022-26387, CVE-2022-26485, CVE-2022-26382, CVE-2022-26385]}
    - {vendor: apache, cves: [CVE-2025-48976, CVE-2023-41313, CVE-2024-29131, CVE-2024-56736]}
    - {vendor: nodejs, cves: [CVE-2022-35255, CVE-2022-35256]}
    - {vendor: curl, cves: [CVE-2022-27775]}
  columns: [cve, product, version, url]
- id: triage-5
  split: val
  ask: >-
    These came out of the SBOM scan with no details: {cves}. Fill in the upstream vendor's view of every one.
  slices:
    - {vendor: mozilla, cves: [CVE-2022-31740, CVE-2022-1529, CVE-2022-31742, CVE-2022-1520]}
    - {vendor: apache, cves: [CVE-2024-42323, CVE-2025-48924, CVE-2025-66336]}
    - {vendor: nodejs, cves: [CVE-2022-43548]}
    - {vendor: curl, cves: [CVE-2022-32205, CVE-2022-35260]}
  ratings: *all
  columns: [cve, rating, version, url]
- id: triage-6
  split: val
  ask: >-
    We may accept the risk of a finding only if its vendor calls it low or moderate. Which of {cves} qualify?
  slices:
    - {vendor: mozilla, cves: [CVE-2022-2505, CVE-2022-34470, CVE-2022-34471, CVE-2022-38475]}
    - {vendor: apache, cves: [CVE-2025-48734, CVE-2024-26307, CVE-2024-29133]}
    - {vendor: nodejs, cves: [CVE-2022-21824, CVE-2022-0778]}
    - {vendor: curl, cves: [CVE-2022-43552, CVE-2022-27781]}
  ratings: [low, moderate]
  columns: [cve, rating, version]
- id: triage-7
  split: test
  ask: >-
    Here is this week's backlog: {cves}. Escalate each one that is high or critical in its vendor's own advisory, and
    no others.
  slices:
    - {vendor: mozilla, cves: [CVE-2023-6856, CVE-2023-6205, CVE-2023-6212, CVE-2023-6860, CVE-2023-6211]}
    - {vendor: apache, cves: [CVE-2023-34478, CVE-2023-46302, CVE-2024-39676, CVE-2023-46749]}
    - {vendor: nodejs, cves: [CVE-2025-23166, CVE-2025-23167]}
    - {vendor: curl, cves: [CVE-2024-6197]}
  columns: [cve, product, version, url]
- id: triage-8
  split: test
  ask: >-
    The container registry blocks our image over {cves}. Check them with the upstream vendors, and report all except
    those that the vendor rates low.
  slices:
    - {vendor: mozilla, cves: [CVE-2025-14321, CVE-2025-13012, CVE-2025-11721, CVE-2025-14329]}
    - {vendor: apache, cves: [CVE-2025-46647, CVE-2024-53677, CVE-2025-62232]}
    - {vendor: nodejs, cves: [CVE-2025-55130, CVE-2025-59466, CVE-2025-55132]}
    - {vendor: curl, cves: [CVE-2024-2466, CVE-2024-2379]}
  ratings: [moderate, high, critical]
  columns: [cve, rating, version, url]

# --- disputed: CVEs that the vendor rates low or moderate, and a third party high or critical

- id: disputed-1
  split: train
  ask: >-
    I suspect that we under-prioritise browser bugs. Among the CVEs in Mozilla's advisories of January through June 2024,
    which does Mozilla rate only low or moderate, while CISA gives them a CVSS base score of 7.0 or more?
  slices: [{vendor: mozilla, since: 2024-01-01, until: 2024-06-30}]
  rater: cisa
  ratings: &mild [low, moderate]
  columns: [cve, rating, score]
- id: disputed-2
  split: train
  ask: >-
    Compliance goes by CISA's CVSS base scores and we go by the vendor. For Apache StreamPark and Linkis, find
    the CVEs that are at least 7.0 for CISA but low or moderate for Apache.
  slices: [{vendor: apache, projects: [streampark, linkis]}]
  rater: cisa
  ratings: *mild
  columns: [cve, rating, score]
- id: disputed-3
  split: train
  ask: >-
    Our Bitnami images of Apache Solr, NiFi and Spark keep failing the scan. Of those projects' CVEs with ids from 2022
    to 2025, which are high or critical in Bitnami's database although Apache rates them low or moderate?
  slices: [{vendor: apache, projects: [solr, nifi, spark], years: [2022, 2023, 2024, 2025]}]
  rater: bitnami
  ratings: *mild
  columns: [cve, rating, bitnami]
- id: disputed-4
  split: val
  ask: >-
    Apache Airflow calls most of its flaws low or moderate. Taking its CVE-2023 and CVE-2024 ids, providers included,
    show me where it does so and CISA's own CVSS base score is nevertheless 7.0 or higher.
  slices: [{vendor: apache, projects: [airflow], years: [2023, 2024]}]
  rater: cisa
  ratings: *mild
  columns: [cve, score, rating]
- id: disputed-5
  split: val
  ask: >-
    I need to justify some exceptions. Which CVE-2025 flaws of the Apache Airflow project, providers included, does
    Bitnami label high or critical when Apache's own rating is moderate or low?
  slices: [{vendor: apache, projects: [airflow], years: [2025]}]
  rater: bitnami
  ratings: *mild
  columns: [cve, bitnami, rating]
- id: disputed-6
  split: val
  ask: >-
    Compare Apache's ratings of the HTTP Server's CVE-2022 and CVE-2023 flaws with Bitnami's. I want the ones that are
    low or moderate upstream and high or critical at Bitnami.
  slices: [{vendor: apache, projects: [httpd], years: [2022, 2023]}]
  rater: bitnami
  ratings: *mild
  columns: [cve, rating, bitnami]
- id: disputed-7
  split: test
  ask: >-
    We deferred everything that Mozilla marked moderate or low in the advisories it announced from July to October 2024,
    inclusive. Now a contract binds us to CISA's scoring. Which of those CVEs have a CVSS base score from CISA of 7.0 or above?
  slices: [{vendor: mozilla, since: 2024-07-01, until: 2024-10-31}]
  rater: cisa
  ratings: *mild
  columns: [cve, rating, score]
- id: disputed-8
  split: test
  ask: >-
    Developers say that Bitnami's feed cries wolf about Apache Tomcat. Test that on the Tomcat project's CVE-2022 ids and
    Apache ActiveMQ's ids from 2022 to 2025: where does Bitnami say high or critical, and Apache low or moderate?
  slices:
    - {vendor: apache, projects: [tomcat], years: [2022]}
    - {vendor: apache, projects: [activemq], years: [2022, 2023, 2024, 2025]}
  rater: bitnami
  ratings: *mild
  columns: [cve, rating, bitnami]

# --- errata: from the vendor's CVEs to a distribution's updates. Training and validation never show this kind.

- id: errata-1
  split: test
  ask: >-
    Our workstations ran AlmaLinux 9. For the CVEs that Mozilla rates high or critical in its Firefox ESR advisories of
    September 2022 through January 2023, which AlmaLinux 9 erratum for the firefox package delivered each fix?
  slices: [{vendor: mozilla, product: Firefox ESR, since: 2022-09-01, until: 2023-01-31}]
  package: {name: firefox, release: 9}
  columns: [cve, erratum, build]
- id: errata-2
  split: test
  ask: >-
    AlmaLinux backports fixes, so curl's version number tells me nothing. Map the CVEs whose advisories curl published
    from February through October 2023, of any severity, to AlmaLinux 9's updates of the curl package.
  slices: [{vendor: curl, since: 2023-02-01, until: 2023-10-31}]
  package: {name: curl, release: 9}
  ratings: *all
  columns: [cve, rating, erratum, build]
- id: errata-3
  split: test
  ask: >-
    We install Tomcat from the AlmaLinux 8 repositories. Take the Apache Tomcat project's own CVEs with 2023 or 2024 ids
    that Apache rates high or critical, and tell me which update of the tomcat package we need for each.
  slices: [{vendor: apache, projects: [tomcat], years: [2023, 2024]}]
  package: {name: tomcat, release: 8}
  columns: [cve, erratum, build]
- id: errata-4
  split: test
  ask: >-
    Node.js put out security releases in February and April 2024. Of the CVEs to which those posts give a severity,
    which reached the nodejs package of the nodejs:20 stream on AlmaLinux 9, and in which erratum?
  slices: [{vendor: nodejs, since: 2024-02-01, until: 2024-04-30}]
  package: {name: nodejs, release: 9, stream: "nodejs:20"}
  ratings: *all
  columns: [cve, rating, erratum, build]

# --- fact: four jobs that each need a field which no other job does. These too are only sealed.

- id: fact-1
  split: test
  ask: >-
    I'm planning secure-coding training for the teams that extend Apache Fineract and Ambari. Which class of weakness
    does Apache assign to each of those projects' high or critical CVEs with an id from 2023 to 2025?
  slices: [{vendor: apache, projects: [fineract, ambari], years: [2023, 2024, 2025]}]
  fact: weakness
  columns: [cve, weakness]
- id: fact-2
  split: test
  ask: >-
    Forensics needs to know how long we were exposed. For Apache InLong's CVE-2023 and CVE-2024 flaws that Apache rates
    high or critical, in which release does Apache say that each first appeared?
  slices: [{vendor: apache, projects: [inlong], years: [2023, 2024]}]
  fact: introduced
  columns: [cve, introduced]
- id: fact-3
  split: test
  ask: >-
    We are moving to SSVC for prioritising. For the CVE-2024 flaws of Apache Answer and StreamPipes, what did CISA decide
    for the technical impact? Leave out those that it has not assessed.
  slices: [{vendor: apache, projects: [answer, streampipes], years: [2024]}]
  fact: impact
  ratings: *all
  columns: [cve, rating, impact]
- id: fact-4
  split: test
  ask: >-
    Our bounty programme wants to invite people who find browser bugs. Whom does Mozilla credit for each CVE of moderate
    impact in the advisories that it announced in October or November 2025?
  slices: [{vendor: mozilla, since: 2025-10-01, until: 2025-11-30}]
  fact: reporter
  ratings: [moderate]
  columns: [cve, reporter]
