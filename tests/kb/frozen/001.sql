BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'genlore','001','2027-01-02 15:37:15.879430+00:00');
CREATE TABLE backups ( -- Each copy made of this file, so that an erasure can name those that hold a person.
    id INTEGER PRIMARY KEY,
    location TEXT NOT NULL,
    created_at TEXT NOT NULL,
    caller TEXT NOT NULL,
    is_here INTEGER NOT NULL, -- 0 when a remote caller took it away
    collections TEXT NOT NULL -- JSON list: those that it holds
);
CREATE TABLE collections ( -- A course or a study. Everything belongs to one.
    name TEXT PRIMARY KEY,
    created_at TEXT NOT NULL -- UTC, ISO 8601, like every time here
);
INSERT INTO "collections" VALUES('frozen','2027-01-02T15:37:16.769+00:00');
CREATE TABLE constraints ( -- Each constraint's state.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    label TEXT NOT NULL,
    met INTEGER NOT NULL,
    detail TEXT NOT NULL,
    items TEXT NOT NULL, -- JSON list: for whom it is broken
    groups TEXT NOT NULL, -- JSON list: where it is broken
    missing INTEGER NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
INSERT INTO "constraints" VALUES(1,0,'never_alone: passed == "no"',1,'','[]','[]',0);
INSERT INTO "constraints" VALUES(2,0,'never_alone: passed == "no"',1,'','[]','[]',0);
INSERT INTO "constraints" VALUES(3,0,'never_alone: passed == "no"',1,'','[]','[]',0);
CREATE TABLE convergence ( -- The best score as the search went on.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    evaluations INTEGER NOT NULL,
    seconds REAL NOT NULL,
    score REAL,
    feasible INTEGER NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
INSERT INTO "convergence" VALUES(1,0,0,2,2.42639754999800061341e-01,1.35069398545935248634e+00,0);
INSERT INTO "convergence" VALUES(1,1,1,5892,2.49771642000268911942e-01,1.99365499008592195195e+00,1);
INSERT INTO "convergence" VALUES(1,2,1,5892,2.49943247999908635392e-01,1.99365499008592195195e+00,1);
INSERT INTO "convergence" VALUES(2,0,0,2,2.48966530007237452082e-02,3.76313209551276450781e-01,0);
INSERT INTO "convergence" VALUES(2,1,1,5890,2.83533390002048690803e-02,1.99365499008592195195e+00,1);
INSERT INTO "convergence" VALUES(2,2,1,5890,3.09189350000451668165e-02,1.99365499008592195195e+00,1);
INSERT INTO "convergence" VALUES(3,0,0,2,5.609221099985006731e-02,1.97600535468739146871e+00,0);
INSERT INTO "convergence" VALUES(3,1,1,2764,6.78183709997028927318e-02,1.49710046324221046631e+00,1);
INSERT INTO "convergence" VALUES(3,2,1,2764,6.80310879997705342248e-02,1.49710046324221046631e+00,1);
INSERT INTO "convergence" VALUES(4,0,0,4,1.42433150003853370435e-02,7.27272727272727159686e+00,1);
INSERT INTO "convergence" VALUES(4,1,1,75,1.47536560007210937328e-02,7.27272727272727159686e+00,1);
INSERT INTO "convergence" VALUES(5,0,0,1098,1.4473968999482167419e-02,0.24000000000024,1);
INSERT INTO "convergence" VALUES(5,1,1,2202,2.39668769991112640127e-02,0.24000000000024,1);
INSERT INTO "convergence" VALUES(7,0,0,32,3.05513700004667043685e-03,5.0,1);
INSERT INTO "convergence" VALUES(7,1,1,106,1.70236599997224402613e-02,6.0,1);
INSERT INTO "convergence" VALUES(7,2,1,106,1.70483269994292641058e-02,6.0,1);
INSERT INTO "convergence" VALUES(8,0,0,32,3.35253100001864368095e-03,6.0,1);
INSERT INTO "convergence" VALUES(8,1,1,106,1.37866639988715178333e-02,6.0,1);
CREATE TABLE dataset_columns ( -- A dataset's columns.
    dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    facts TEXT NOT NULL, -- JSON: the kind, and the labels that codes refer to
    layout TEXT NOT NULL, -- JSON list of [name, NumPy type, shape], one for each array
    arrays BLOB NOT NULL, -- the column's numbers or codes: those arrays, end to end
    PRIMARY KEY (dataset, position)
);
INSERT INTO "dataset_columns" VALUES(1,0,'id','{"name":"id","kind":"categories","labels":["s000","s001","s002","s003","s004","s005","s006","s007","s008","s009","s010","s011","s012","s013","s014","s015","s016","s017","s018","s019","s020","s021","s022","s023","s024","s025","s026","s027","s028","s029"]}','[["codes","<i4",[30]]]',X'000000000100000002000000030000000400000005000000060000000700000008000000090000000A0000000B0000000C0000000D0000000E0000000F000000100000001100000012000000130000001400000015000000160000001700000018000000190000001A0000001B0000001C0000001D000000');
INSERT INTO "dataset_columns" VALUES(1,1,'hours','{"name":"hours","kind":"numbers","labels":[]}','[["numbers","<f8",[30]]]',X'00000000000000000000000000001C400000000000001040000000000000F03F00000000000020400000000000001440000000000000004000000000000022400000000000001840000000000000084000000000000000000000000000001C400000000000001040000000000000F03F00000000000020400000000000001440000000000000004000000000000022400000000000001840000000000000084000000000000000000000000000001C400000000000001040000000000000F03F000000000000204000000000000014400000000000000040000000000000224000000000000018400000000000000840');
INSERT INTO "dataset_columns" VALUES(1,2,'passed','{"name":"passed","kind":"categories","labels":["no","yes"]}','[["codes","<i4",[30]]]',X'000000000100000001000000000000000100000001000000000000000100000001000000000000000000000001000000010000000000000001000000010000000000000001000000010000000000000000000000010000000100000000000000010000000100000000000000010000000100000000000000');
INSERT INTO "dataset_columns" VALUES(2,0,'id','{"name":"id","kind":"categories","labels":["s000","s001","s002","s003","s004","s005","s006","s007","s008","s009","s010","s011","s012","s013","s014","s015","s016","s017","s018","s019","s020","s021","s022","s023","s024","s025","s026","s027","s028"]}','[["codes","<i4",[29]]]',X'000000000100000002000000030000000400000005000000060000000700000008000000090000000A0000000B0000000C0000000D0000000E0000000F000000100000001100000012000000130000001400000015000000160000001700000018000000190000001A0000001B0000001C000000');
INSERT INTO "dataset_columns" VALUES(2,1,'hours','{"name":"hours","kind":"numbers","labels":[]}','[["numbers","<f8",[29]]]',X'00000000000000000000000000001C400000000000001040000000000000F03F00000000000020400000000000001440000000000000004000000000000022400000000000001840000000000000084000000000000000000000000000001C400000000000001040000000000000F03F00000000000020400000000000001440000000000000004000000000000022400000000000001840000000000000084000000000000000000000000000001C400000000000001040000000000000F03F00000000000020400000000000001440000000000000004000000000000022400000000000001840');
INSERT INTO "dataset_columns" VALUES(2,2,'passed','{"name":"passed","kind":"categories","labels":["no","yes"]}','[["codes","<i4",[29]]]',X'0000000001000000010000000000000001000000010000000000000001000000010000000000000000000000010000000100000000000000010000000100000000000000010000000100000000000000000000000100000001000000000000000100000001000000000000000100000001000000');
CREATE TABLE datasets ( -- Each parsed table, once in a collection. Raw files are never kept.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    hash TEXT NOT NULL, -- the dataset's id in the API
    row_count INTEGER NOT NULL,
    facts TEXT NOT NULL, -- JSON: the table's name, id column and notes
    created_at TEXT NOT NULL,
    UNIQUE (collection, hash)
);
INSERT INTO "datasets" VALUES(1,'frozen','e0be9cf4d6eb9a8c9751d5182a4d6274',30,'{"name":"students","id_column":null,"notes":[]}','2027-01-02T15:37:16.769+00:00');
INSERT INTO "datasets" VALUES(2,'frozen','d6165d5db41f164e92246f01c596b3ec',29,'{"name":"students","id_column":null,"notes":[]}','2027-01-02T15:37:18.170+00:00');
CREATE TABLE erasures ( -- That somebody was erased, and at whose request; never who.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    created_at TEXT NOT NULL,
    caller TEXT NOT NULL
);
CREATE TABLE experiment_bands ( -- The quartiles, over a cell's trials, of the best feasible score so far.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem TEXT NOT NULL,
    variant TEXT NOT NULL,
    axis TEXT NOT NULL, -- evaluations or seconds
    at REAL NOT NULL,
    low REAL NOT NULL,
    median REAL NOT NULL,
    high REAL NOT NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
INSERT INTO "experiment_bands" VALUES(6,0,'frozen','as written','evaluations',32.0,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,1,'frozen','as written','evaluations',3.3349274328014786306e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,2,'frozen','as written','evaluations',3.47554405689120713427e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,3,'frozen','as written','evaluations',3.62208975601144587139e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,4,'frozen','as written','evaluations',3.77481452855993353527e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,5,'frozen','as written','evaluations',3.93397891407253155185e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,6,'frozen','as written','evaluations',4.09985443768845598828e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,7,'frozen','as written','evaluations',4.27272407335628372476e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,8,'frozen','as written','evaluations',4.45288272657098502813e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,9,'frozen','as written','evaluations',4.64063773746544399028e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,10,'frozen','as written','evaluations',4.83630940511478044649e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,11,'frozen','as written','evaluations',5.04023153394783705047e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,12,'frozen','as written','evaluations',5.25275200319803587962e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,13,'frozen','as written','evaluations',5.47423336036501666495e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,14,'frozen','as written','evaluations',5.7050534396994727615e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,15,'frozen','as written','evaluations',5.94560600676631594279e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,16,'frozen','as written','evaluations',6.196301430185699388e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,17,'frozen','as written','evaluations',6.45756738169791475465e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,18,'frozen','as written','evaluations',6.72984956574637180901e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,19,'frozen','as written','evaluations',7.01361247982334390371e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,20,'frozen','as written','evaluations',7.30934020687552106227e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,21,'frozen','as written','evaluations',7.61753724112125212269e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,22,'frozen','as written','evaluations',7.93872934868817452507e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,23,'frozen','as written','evaluations',8.27346446453950505866e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,24,'frozen','as written','evaluations',8.62231362721905725265e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,25,'frozen','as written','evaluations',8.98587195300964083378e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,26,'frozen','as written','evaluations',9.36475965116664355036e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,27,'frozen','as written','evaluations',9.75962308195876175869e+01,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,28,'frozen','as written','evaluations',1.01711358593208728957e+02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,29,'frozen','as written','evaluations',106.0,6.0,6.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,30,'frozen','as written','seconds',3.43972614625214639927e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,31,'frozen','as written','seconds',3.64981167830295133436e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,32,'frozen','as written','seconds',3.87272844426613405827e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,33,'frozen','as written','seconds',4.10926012763529902721e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,34,'frozen','as written','seconds',0.00436023827634346,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,35,'frozen','as written','seconds',4.62654522614293177429e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,36,'frozen','as written','seconds',4.90911720253425169074e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,37,'frozen','as written','seconds',5.20894761214924558595e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,38,'frozen','as written','seconds',0.00552709053515941,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,39,'frozen','as written','seconds',5.86466443098745699585e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,40,'frozen','as written','seconds',6.22285607034976564339e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,41,'frozen','as written','seconds',6.60292470745318070546e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,42,'frozen','as written','seconds',7.00620650701392396614e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,43,'frozen','as written','seconds',7.43411924166217149417e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,44,'frozen','as written','seconds',7.88816727624639529858e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,45,'frozen','as written','seconds',8.36994685656026332631e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,46,'frozen','as written','seconds',8.8811517210851172871e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,47,'frozen','as written','seconds',9.42357905547655701206e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,48,'frozen','as written','seconds',9.99913581072864321441e-03,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,49,'frozen','as written','seconds',1.06098454072277876419e-02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,50,'frozen','as written','seconds',1.12578548482650930145e-02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,51,'frozen','as written','seconds',1.19454422680152095442e-02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,52,'frozen','as written','seconds',1.2675024940517361921e-02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,53,'frozen','as written','seconds',1.34491677778148053384e-02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,54,'frozen','as written','seconds',1.42705923471286647008e-02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,55,'frozen','as written','seconds',1.51421864387668338169e-02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,56,'frozen','as written','seconds',1.60670142184047466671e-02,5.0,5.0,6.0);
INSERT INTO "experiment_bands" VALUES(6,57,'frozen','as written','seconds',1.70483269994292641058e-02,6.0,6.0,6.0);
CREATE TABLE experiment_cells ( -- One variant on one problem, over all seeds.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem TEXT NOT NULL,
    variant TEXT NOT NULL,
    trials INTEGER NOT NULL,
    feasible INTEGER NOT NULL, -- how many met the constraints; only their scores count
    unbeaten INTEGER NOT NULL, -- no other variant is significantly better
    mbf REAL, -- mean best fitness
    mbf_low REAL,
    mbf_high REAL,
    deviation REAL,
    best REAL,
    worst REAL,
    sr REAL, -- success rate; null without a target
    sr_low REAL,
    sr_high REAL,
    aes REAL, -- average evaluations to a solution
    aes_low REAL,
    aes_high REAL,
    effort REAL, -- the fewest evaluations, over restarts, for a 99% chance of success
    effort_low REAL,
    effort_high REAL,
    seconds REAL NOT NULL, -- mean time searching
    seconds_low REAL,
    seconds_high REAL,
    best_run INTEGER REFERENCES runs ON DELETE SET NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
INSERT INTO "experiment_cells" VALUES(6,0,'frozen','as written',2,2,1,6.0,6.0,6.0,0.0,6.0,6.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1.54174954991503909695e-02,0.0,3.61391744318966881555e-02,8);
CREATE TABLE experiment_comparisons ( -- Two variants on one problem.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem TEXT NOT NULL,
    first TEXT NOT NULL, -- the one ahead by rank
    second TEXT NOT NULL,
    basis TEXT NOT NULL, -- score; success if some trials reached the target; evaluations if all did
    significant INTEGER NOT NULL,
    rank_test TEXT NOT NULL, -- Mann-Whitney or Wilcoxon
    rank_p REAL NOT NULL, -- with Holm's correction, like every p here
    a12 REAL NOT NULL, -- the chance that a trial of the first beats one of the second
    difference REAL, -- of the means
    difference_low REAL,
    difference_high REAL,
    welch_t REAL,
    welch_p REAL,
    hedges_g REAL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_effects ( -- How much a factor matters.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    scope TEXT NOT NULL, -- a problem, or a spec when its problems are a factor
    test TEXT NOT NULL, -- ANOVA or Kruskal-Wallis
    factor TEXT NOT NULL,
    statistic REAL NOT NULL,
    p REAL NOT NULL,
    share REAL NOT NULL, -- of the variation that it explains
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_problems ( -- A spec, with one value for each swept key that changes what is solved.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    spec TEXT NOT NULL, -- the name of its entry in `specs`
    settings TEXT NOT NULL, -- JSON: its place on the grid
    lower_is_better INTEGER NOT NULL,
    target REAL,
    winner TEXT NOT NULL, -- empty if the data cannot tell
    verdict TEXT NOT NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
INSERT INTO "experiment_problems" VALUES(6,0,'frozen','frozen','{}',0,NULL,'','');
CREATE TABLE experiment_trade_offs ( -- One term's mean at one setting of the weights.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    sweep TEXT NOT NULL, -- settings are weighed against the others of their sweep
    problem TEXT NOT NULL,
    variant TEXT NOT NULL,
    term TEXT NOT NULL,
    value REAL NOT NULL,
    non_dominated INTEGER NOT NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE TABLE experiment_trials ( -- Each trial's final score.
    experiment INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem TEXT NOT NULL,
    variant TEXT NOT NULL,
    seed INTEGER NOT NULL,
    run INTEGER REFERENCES runs ON DELETE SET NULL,
    score REAL NOT NULL,
    feasible INTEGER NOT NULL,
    succeeded INTEGER NOT NULL, -- it reached the target
    evaluations INTEGER NOT NULL,
    seconds REAL NOT NULL,
    PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
INSERT INTO "experiment_trials" VALUES(6,0,'frozen','as written',1,8,6.0,1,0,106,1.37866639988715178333e-02);
INSERT INTO "experiment_trials" VALUES(6,1,'frozen','as written',2,7,6.0,1,0,106,1.70483269994292641058e-02);
CREATE TABLE experiments ( -- What an experiment found. Its trials are runs of their own.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    conclusion TEXT NOT NULL,
    confidence REAL NOT NULL -- of every interval (_low, _high) and test
);
INSERT INTO "experiments" VALUES(6,'There is only one variant, so nothing is compared.',0.95);
CREATE TABLE groupings ( -- The result of a run of groups or clusters.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    collection TEXT NOT NULL,
    has_ids INTEGER NOT NULL, -- 0 when members are only row numbers
    group_count INTEGER NOT NULL,
    item_count INTEGER NOT NULL,
    lost_out TEXT NOT NULL, -- JSON list: who lost what they had asked for in a repair
    published_at TEXT, -- null for a draft
    replaced_by INTEGER REFERENCES runs ON DELETE SET NULL -- the published repair that took its place
);
INSERT INTO "groupings" VALUES(1,'frozen',1,6,30,'[]','2027-01-02T15:37:18.075+00:00',NULL);
INSERT INTO "groupings" VALUES(2,'frozen',1,6,30,'[]',NULL,NULL);
INSERT INTO "groupings" VALUES(3,'frozen',1,6,29,'[]',NULL,NULL);
INSERT INTO "groupings" VALUES(4,'frozen',1,2,30,'[]',NULL,NULL);
CREATE TABLE groups ( -- A grouping's groups.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL, -- from 1
    round INTEGER NOT NULL, -- from 1 when there are rounds, else 0
    name TEXT NOT NULL,
    figures TEXT NOT NULL, -- JSON: column means, or a cluster's centre
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
INSERT INTO "groups" VALUES(1,1,0,'Group 1','{"hours":4.6}');
INSERT INTO "groups" VALUES(1,2,0,'Group 2','{"hours":4.4}');
INSERT INTO "groups" VALUES(1,3,0,'Group 3','{"hours":4.4}');
INSERT INTO "groups" VALUES(1,4,0,'Group 4','{"hours":4.4}');
INSERT INTO "groups" VALUES(1,5,0,'Group 5','{"hours":4.6}');
INSERT INTO "groups" VALUES(1,6,0,'Group 6','{"hours":4.6}');
INSERT INTO "groups" VALUES(2,1,0,'Group 1','{"hours":4.4}');
INSERT INTO "groups" VALUES(2,2,0,'Group 2','{"hours":4.4}');
INSERT INTO "groups" VALUES(2,3,0,'Group 3','{"hours":4.6}');
INSERT INTO "groups" VALUES(2,4,0,'Group 4','{"hours":4.6}');
INSERT INTO "groups" VALUES(2,5,0,'Group 5','{"hours":4.6}');
INSERT INTO "groups" VALUES(2,6,0,'Group 6','{"hours":4.4}');
INSERT INTO "groups" VALUES(3,1,0,'Group 1','{"hours":3.2}');
INSERT INTO "groups" VALUES(3,2,0,'Group 2','{"hours":4.4}');
INSERT INTO "groups" VALUES(3,3,0,'Group 3','{"hours":4.6}');
INSERT INTO "groups" VALUES(3,4,0,'Group 4','{"hours":6.5}');
INSERT INTO "groups" VALUES(3,5,0,'Group 5','{"hours":4.6}');
INSERT INTO "groups" VALUES(3,6,0,'Group 6','{"hours":4.4}');
INSERT INTO "groups" VALUES(4,1,0,'Cluster 1','{"hours":2.0}');
INSERT INTO "groups" VALUES(4,2,0,'Cluster 2','{"hours":7.0}');
CREATE TABLE members ( -- Who is in which group.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    group_number INTEGER NOT NULL,
    position INTEGER NOT NULL,
    item TEXT NOT NULL,
    PRIMARY KEY (run, group_number, position)
) WITHOUT ROWID;
INSERT INTO "members" VALUES(1,1,0,'s003');
INSERT INTO "members" VALUES(1,1,1,'s004');
INSERT INTO "members" VALUES(1,1,2,'s010');
INSERT INTO "members" VALUES(1,1,3,'s018');
INSERT INTO "members" VALUES(1,1,4,'s024');
INSERT INTO "members" VALUES(1,2,0,'s000');
INSERT INTO "members" VALUES(1,2,1,'s001');
INSERT INTO "members" VALUES(1,2,2,'s020');
INSERT INTO "members" VALUES(1,2,3,'s027');
INSERT INTO "members" VALUES(1,2,4,'s028');
INSERT INTO "members" VALUES(1,3,0,'s007');
INSERT INTO "members" VALUES(1,3,1,'s009');
INSERT INTO "members" VALUES(1,3,2,'s021');
INSERT INTO "members" VALUES(1,3,3,'s023');
INSERT INTO "members" VALUES(1,3,4,'s026');
INSERT INTO "members" VALUES(1,4,0,'s006');
INSERT INTO "members" VALUES(1,4,1,'s008');
INSERT INTO "members" VALUES(1,4,2,'s011');
INSERT INTO "members" VALUES(1,4,3,'s019');
INSERT INTO "members" VALUES(1,4,4,'s022');
INSERT INTO "members" VALUES(1,5,0,'s002');
INSERT INTO "members" VALUES(1,5,1,'s005');
INSERT INTO "members" VALUES(1,5,2,'s012');
INSERT INTO "members" VALUES(1,5,3,'s015');
INSERT INTO "members" VALUES(1,5,4,'s025');
INSERT INTO "members" VALUES(1,6,0,'s013');
INSERT INTO "members" VALUES(1,6,1,'s014');
INSERT INTO "members" VALUES(1,6,2,'s016');
INSERT INTO "members" VALUES(1,6,3,'s017');
INSERT INTO "members" VALUES(1,6,4,'s029');
INSERT INTO "members" VALUES(2,1,0,'s003');
INSERT INTO "members" VALUES(2,1,1,'s017');
INSERT INTO "members" VALUES(2,1,2,'s022');
INSERT INTO "members" VALUES(2,1,3,'s026');
INSERT INTO "members" VALUES(2,1,4,'s028');
INSERT INTO "members" VALUES(2,2,0,'s005');
INSERT INTO "members" VALUES(2,2,1,'s008');
INSERT INTO "members" VALUES(2,2,2,'s009');
INSERT INTO "members" VALUES(2,2,3,'s010');
INSERT INTO "members" VALUES(2,2,4,'s014');
INSERT INTO "members" VALUES(2,3,0,'s002');
INSERT INTO "members" VALUES(2,3,1,'s006');
INSERT INTO "members" VALUES(2,3,2,'s013');
INSERT INTO "members" VALUES(2,3,3,'s021');
INSERT INTO "members" VALUES(2,3,4,'s027');
INSERT INTO "members" VALUES(2,4,0,'s011');
INSERT INTO "members" VALUES(2,4,1,'s015');
INSERT INTO "members" VALUES(2,4,2,'s020');
INSERT INTO "members" VALUES(2,4,3,'s024');
INSERT INTO "members" VALUES(2,4,4,'s029');
INSERT INTO "members" VALUES(2,5,0,'s001');
INSERT INTO "members" VALUES(2,5,1,'s004');
INSERT INTO "members" VALUES(2,5,2,'s016');
INSERT INTO "members" VALUES(2,5,3,'s023');
INSERT INTO "members" VALUES(2,5,4,'s025');
INSERT INTO "members" VALUES(2,6,0,'s000');
INSERT INTO "members" VALUES(2,6,1,'s007');
INSERT INTO "members" VALUES(2,6,2,'s012');
INSERT INTO "members" VALUES(2,6,3,'s018');
INSERT INTO "members" VALUES(2,6,4,'s019');
INSERT INTO "members" VALUES(3,1,0,'s003');
INSERT INTO "members" VALUES(3,1,1,'s017');
INSERT INTO "members" VALUES(3,1,2,'s020');
INSERT INTO "members" VALUES(3,1,3,'s022');
INSERT INTO "members" VALUES(3,1,4,'s026');
INSERT INTO "members" VALUES(3,2,0,'s005');
INSERT INTO "members" VALUES(3,2,1,'s008');
INSERT INTO "members" VALUES(3,2,2,'s009');
INSERT INTO "members" VALUES(3,2,3,'s010');
INSERT INTO "members" VALUES(3,2,4,'s014');
INSERT INTO "members" VALUES(3,3,0,'s002');
INSERT INTO "members" VALUES(3,3,1,'s006');
INSERT INTO "members" VALUES(3,3,2,'s013');
INSERT INTO "members" VALUES(3,3,3,'s021');
INSERT INTO "members" VALUES(3,3,4,'s027');
INSERT INTO "members" VALUES(3,4,0,'s011');
INSERT INTO "members" VALUES(3,4,1,'s015');
INSERT INTO "members" VALUES(3,4,2,'s024');
INSERT INTO "members" VALUES(3,4,3,'s028');
INSERT INTO "members" VALUES(3,5,0,'s001');
INSERT INTO "members" VALUES(3,5,1,'s004');
INSERT INTO "members" VALUES(3,5,2,'s016');
INSERT INTO "members" VALUES(3,5,3,'s023');
INSERT INTO "members" VALUES(3,5,4,'s025');
INSERT INTO "members" VALUES(3,6,0,'s000');
INSERT INTO "members" VALUES(3,6,1,'s007');
INSERT INTO "members" VALUES(3,6,2,'s012');
INSERT INTO "members" VALUES(3,6,3,'s018');
INSERT INTO "members" VALUES(3,6,4,'s019');
INSERT INTO "members" VALUES(4,1,0,'s000');
INSERT INTO "members" VALUES(4,1,1,'s002');
INSERT INTO "members" VALUES(4,1,2,'s003');
INSERT INTO "members" VALUES(4,1,3,'s006');
INSERT INTO "members" VALUES(4,1,4,'s009');
INSERT INTO "members" VALUES(4,1,5,'s010');
INSERT INTO "members" VALUES(4,1,6,'s012');
INSERT INTO "members" VALUES(4,1,7,'s013');
INSERT INTO "members" VALUES(4,1,8,'s016');
INSERT INTO "members" VALUES(4,1,9,'s019');
INSERT INTO "members" VALUES(4,1,10,'s020');
INSERT INTO "members" VALUES(4,1,11,'s022');
INSERT INTO "members" VALUES(4,1,12,'s023');
INSERT INTO "members" VALUES(4,1,13,'s026');
INSERT INTO "members" VALUES(4,1,14,'s029');
INSERT INTO "members" VALUES(4,2,0,'s001');
INSERT INTO "members" VALUES(4,2,1,'s004');
INSERT INTO "members" VALUES(4,2,2,'s005');
INSERT INTO "members" VALUES(4,2,3,'s007');
INSERT INTO "members" VALUES(4,2,4,'s008');
INSERT INTO "members" VALUES(4,2,5,'s011');
INSERT INTO "members" VALUES(4,2,6,'s014');
INSERT INTO "members" VALUES(4,2,7,'s015');
INSERT INTO "members" VALUES(4,2,8,'s017');
INSERT INTO "members" VALUES(4,2,9,'s018');
INSERT INTO "members" VALUES(4,2,10,'s021');
INSERT INTO "members" VALUES(4,2,11,'s024');
INSERT INTO "members" VALUES(4,2,12,'s025');
INSERT INTO "members" VALUES(4,2,13,'s027');
INSERT INTO "members" VALUES(4,2,14,'s028');
CREATE TABLE moves ( -- What a repair changed.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    item TEXT NOT NULL,
    source TEXT NOT NULL, -- empty for a newcomer
    target TEXT NOT NULL, -- empty for one who left
    round INTEGER NOT NULL
);
INSERT INTO "moves" VALUES(3,'s020','Group 4','Group 1',0);
INSERT INTO "moves" VALUES(3,'s028','Group 1','Group 4',0);
INSERT INTO "moves" VALUES(3,'s029','Group 4','',0);
CREATE TABLE rule_chunk_fields ( -- A chunk's arrays. They hold only numbers.
    chunk INTEGER NOT NULL REFERENCES rule_chunks ON DELETE CASCADE,
    name TEXT NOT NULL,
    type TEXT NOT NULL, -- NumPy's name for it
    data BLOB NOT NULL -- an entry a rule, or one for them all
);
INSERT INTO "rule_chunk_fields" VALUES(1,'then','|u1',X'0302');
INSERT INTO "rule_chunk_fields" VALUES(1,'conditions','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(1,'if0','|u1',X'0100');
INSERT INTO "rule_chunk_fields" VALUES(1,'count','|u1',X'120C');
INSERT INTO "rule_chunk_fields" VALUES(1,'covered','|u1',X'120C');
INSERT INTO "rule_chunk_fields" VALUES(1,'concluded','|u1',X'120C');
INSERT INTO "rule_chunk_fields" VALUES(1,'rows','|u1',X'1E');
INSERT INTO "rule_chunk_fields" VALUES(1,'p_value','<f8',X'03A7636E0ED4483E');
INSERT INTO "rule_chunk_fields" VALUES(1,'stated','<f8',X'000000000000F87F');
INSERT INTO "rule_chunk_fields" VALUES(1,'key','|u1',X'0102');
INSERT INTO "rule_chunk_fields" VALUES(1,'verdict','|u1',X'06');
INSERT INTO "rule_chunk_fields" VALUES(1,'uses hours','|u1',X'C0');
INSERT INTO "rule_chunk_fields" VALUES(1,'uses passed','|u1',X'C0');
INSERT INTO "rule_chunk_fields" VALUES(2,'then','|u1',X'0302');
INSERT INTO "rule_chunk_fields" VALUES(2,'conditions','|u1',X'01');
INSERT INTO "rule_chunk_fields" VALUES(2,'if0','|u1',X'0100');
INSERT INTO "rule_chunk_fields" VALUES(2,'count','|u1',X'120C');
INSERT INTO "rule_chunk_fields" VALUES(2,'covered','|u1',X'120C');
INSERT INTO "rule_chunk_fields" VALUES(2,'concluded','|u1',X'120C');
INSERT INTO "rule_chunk_fields" VALUES(2,'rows','|u1',X'1E');
INSERT INTO "rule_chunk_fields" VALUES(2,'p_value','<f8',X'03A7636E0ED4483E');
INSERT INTO "rule_chunk_fields" VALUES(2,'stated','<f8',X'000000000000F87F');
INSERT INTO "rule_chunk_fields" VALUES(2,'key','|u1',X'0102');
INSERT INTO "rule_chunk_fields" VALUES(2,'verdict','|u1',X'06');
INSERT INTO "rule_chunk_fields" VALUES(2,'base','<f8',X'000000000000F03F');
INSERT INTO "rule_chunk_fields" VALUES(2,'base_covered','|u1',X'120C');
INSERT INTO "rule_chunk_fields" VALUES(2,'uses hours','|u1',X'C0');
INSERT INTO "rule_chunk_fields" VALUES(2,'uses passed','|u1',X'C0');
CREATE TABLE rule_chunks ( -- An index by column over lists of rules, for judging and for filtered pages.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    shelf TEXT NOT NULL, -- known: the collection's rules; found: a run's; read: those known when a run was made
    run INTEGER REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL, -- the chunk's place in its list
    size INTEGER NOT NULL,
    extremes TEXT NOT NULL -- JSON: each measure's least and greatest value, so that a search can skip the chunk
);
INSERT INTO "rule_chunks" VALUES(1,'frozen','found',5,0,2,'{"count": [12.0, 18.0], "support": [0.4, 0.6], "confidence": [1.0, 1.0], "coverage": [0.4, 0.6], "recall": [1.0, 1.0], "f1": [1.0, 1.0], "lift": [1.6666666666666667, 2.5], "leverage": [0.24, 0.24], "conviction": [Infinity, Infinity], "p_value": [1.1561599188838122e-08, 1.1561599188838122e-08], "conditions": [1.0, 1.0], "key": [1.0, 2.0], "verdict": [6.0, 6.0]}');
INSERT INTO "rule_chunks" VALUES(2,'frozen','known',NULL,0,2,'{"count": [12.0, 18.0], "support": [0.4, 0.6], "confidence": [1.0, 1.0], "coverage": [0.4, 0.6], "recall": [1.0, 1.0], "f1": [1.0, 1.0], "lift": [1.6666666666666667, 2.5], "leverage": [0.24, 0.24], "conviction": [Infinity, Infinity], "p_value": [1.1561599188838122e-08, 1.1561599188838122e-08], "conditions": [1.0, 1.0], "key": [1.0, 2.0], "verdict": [6.0, 6.0]}');
CREATE TABLE rule_conditions ( -- Each condition or conclusion, once in a collection.
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    number INTEGER NOT NULL, -- from 0
    text TEXT NOT NULL,
    subject TEXT NOT NULL, -- the column or formula tested
    kind TEXT NOT NULL, -- values, range, has or holds
    "values" TEXT NOT NULL, -- JSON list
    negated INTEGER NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    definitions TEXT NOT NULL, -- JSON list of [name, formula]
    PRIMARY KEY (collection, number)
) WITHOUT ROWID;
INSERT INTO "rule_conditions" VALUES('frozen',0,'hours <= 3','hours','range','[]',0,-9e999,3.0,'[]');
INSERT INTO "rule_conditions" VALUES('frozen',1,'hours >= 4','hours','range','[]',0,4.0,9e999,'[]');
INSERT INTO "rule_conditions" VALUES('frozen',2,'passed == "no"','passed','values','["no"]',0,-9e999,9e999,'[]');
INSERT INTO "rule_conditions" VALUES('frozen',3,'passed == "yes"','passed','values','["yes"]',0,-9e999,9e999,'[]');
CREATE TABLE rule_evidence ( -- What one run found of one rule.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL, -- from 1, best first; from -1 down for stored rules that it found weakened and did not keep
    rule INTEGER NOT NULL REFERENCES rules ON DELETE CASCADE,
    verdict INTEGER NOT NULL, -- see verdict_names
    because INTEGER, -- the rule responsible
    count INTEGER NOT NULL, -- rows that meet both sides
    covered INTEGER NOT NULL, -- rows that meet the conditions
    concluded INTEGER NOT NULL, -- rows that meet the conclusion
    rows INTEGER NOT NULL, -- rows in the table; 0 if the rule was not measured
    p_value REAL,
    fitness REAL,
    stated REAL, -- the confidence that an expert claimed
    earlier REAL, -- the confidence that this evidence was held against
    fired INTEGER, -- in a classifier: the rows that the rule is the first to match
    correct INTEGER, -- those of them that it gets right
    wording TEXT, -- JSON [if, then, prediction], where the run's bounds differ a little from the stored rule's
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
INSERT INTO "rule_evidence" VALUES(5,1,1,6,NULL,18,18,18,30,1.15615991888381216157e-08,0.24,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "rule_evidence" VALUES(5,2,2,6,NULL,12,12,12,30,1.15615991888381216157e-08,0.24,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE rule_sets ( -- The result of a run of rules.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    is_classifier INTEGER NOT NULL,
    verdicts TEXT NOT NULL, -- JSON: how many of its rules got each verdict
    faded INTEGER NOT NULL, -- stored rules that it found weakened and did not keep
    subsumed INTEGER NOT NULL -- stored rules that its own subsume
);
INSERT INTO "rule_sets" VALUES(5,0,'{"weakened":0,"confirmed":0,"contradicts":0,"exception":0,"subsumed":0,"new":2}',0,0);
CREATE TABLE rules ( -- Each rule, once in a collection, in canonical form.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    if_text TEXT NOT NULL,
    then_text TEXT NOT NULL,
    prediction TEXT NOT NULL, -- the concluded value
    definitions TEXT, -- JSON: the formula of each derived column that it names
    verdict INTEGER NOT NULL, -- the latest; see verdict_names
    because INTEGER, -- the rule responsible for that verdict
    run INTEGER NOT NULL, -- with `position`: its latest evidence
    position INTEGER NOT NULL
);
INSERT INTO "rules" VALUES(1,'frozen','hours >= 4','passed == "yes"','yes',NULL,6,NULL,5,1);
INSERT INTO "rules" VALUES(2,'frozen','hours <= 3','passed == "no"','no',NULL,6,NULL,5,2);
CREATE TABLE run_datasets ( -- The tables that a run read.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL, -- the table's name in the spec, or a joined file's path
    dataset INTEGER NOT NULL REFERENCES datasets,
    PRIMARY KEY (run, name)
) WITHOUT ROWID;
INSERT INTO "run_datasets" VALUES(1,'students',1);
INSERT INTO "run_datasets" VALUES(2,'students',1);
INSERT INTO "run_datasets" VALUES(4,'students',1);
INSERT INTO "run_datasets" VALUES(5,'students',1);
INSERT INTO "run_datasets" VALUES(3,'students',2);
CREATE TABLE run_history ( -- The published groupings that a run read.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    grouping INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (run, grouping)
) WITHOUT ROWID;
INSERT INTO "run_history" VALUES(2,1);
INSERT INTO "run_history" VALUES(3,1);
CREATE TABLE runs ( -- What was asked, how it was searched and how it ended.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    name TEXT NOT NULL,
    kind TEXT NOT NULL, -- groups, clusters, rules or vectors
    action TEXT NOT NULL, -- solve, repair, score, import or describe
    state TEXT NOT NULL, -- queued, running, succeeded, infeasible, cancelled or failed
    spec INTEGER REFERENCES specs,
    spec_file TEXT NOT NULL,
    overrides TEXT NOT NULL, -- JSON list of KEY=VALUE
    seed INTEGER NOT NULL,
    seconds REAL, -- the time that the caller asked for
    threads INTEGER NOT NULL,
    max_moves INTEGER,
    parent INTEGER REFERENCES runs ON DELETE SET NULL,
    caller TEXT NOT NULL,
    request_id TEXT,
    engine_version TEXT NOT NULL,
    owner TEXT, -- the lease of the process that is responsible for an unfinished run
    attempts INTEGER NOT NULL DEFAULT 0, -- times it has been started
    crashes INTEGER NOT NULL DEFAULT 0, -- times that its process died while it was running
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL,
    finished_at TEXT,
    error TEXT NOT NULL DEFAULT '',
    score REAL, -- null until there is a result
    lower_is_better INTEGER NOT NULL DEFAULT 0,
    feasible INTEGER NOT NULL DEFAULT 0,
    conflict TEXT, -- JSON: constraints that could not be met together
    measures TEXT NOT NULL DEFAULT '[]', -- JSON list of [name, value, unit]
    notes TEXT NOT NULL DEFAULT '[]', -- JSON list
    algorithm TEXT NOT NULL DEFAULT '',
    parameters TEXT NOT NULL DEFAULT '{}', -- JSON, with defaults resolved
    generations INTEGER NOT NULL DEFAULT 0, -- where a replay stops
    evaluations INTEGER NOT NULL DEFAULT 0,
    search_seconds REAL NOT NULL DEFAULT 0,
    stop_reason TEXT NOT NULL DEFAULT '',
    unreplayable TEXT NOT NULL DEFAULT '' -- why it can no longer be replayed, after an erasure or a deletion
);
INSERT INTO "runs" VALUES(1,'frozen','frozen','groups','solve','succeeded',1,'spec','[]',1,NULL,0,NULL,NULL,'local','bd679720-3d43-4125-8f08-a91bdf6a066d','0.1.0+747cdb5864',NULL,1,0,0,'2027-01-02T15:37:16.769+00:00','2027-01-02T15:37:18.057+00:00','',1.99365499008592195195e+00,0,1,NULL,'[]','[]','memetic','{"population":"8"}',1,5892,2.49943247999908635392e-01,'generations','');
INSERT INTO "runs" VALUES(2,'frozen','frozen','groups','solve','succeeded',1,'spec','[]',1,NULL,0,NULL,NULL,'local','63e5a048-94e5-454e-b097-ea2c426e90e0','0.1.0+747cdb5864',NULL,1,0,0,'2027-01-02T15:37:18.106+00:00','2027-01-02T15:37:18.147+00:00','',1.99365499008592195195e+00,0,1,NULL,'[]','[]','memetic','{"population":"8"}',1,5890,3.09189350000451668165e-02,'generations','');
INSERT INTO "runs" VALUES(3,'frozen','frozen','groups','repair','succeeded',1,'spec','[]',1,NULL,0,NULL,2,'local','6ae9df39-1123-4870-bc44-3b1e185328ec','0.1.0+747cdb5864',NULL,1,0,0,'2027-01-02T15:37:18.170+00:00','2027-01-02T15:37:18.252+00:00','',1.49710046324221024427e+00,0,1,NULL,'[]','[]','memetic','{"population":"8"}',1,2764,6.80310879997705342248e-02,'generations','');
INSERT INTO "runs" VALUES(4,'frozen','frozen','clusters','solve','succeeded',2,'spec','[]',1,NULL,0,NULL,NULL,'local','9a490b74-43e9-4614-a799-94abc585381b','0.1.0+747cdb5864',NULL,1,0,0,'2027-01-02T15:37:18.426+00:00','2027-01-02T15:37:18.573+00:00','',7.27272727272727248504e+00,1,1,NULL,'[["silhouette",0.6194897959183674,""],["sse",7.2727272727272725,""],["radius",0.41778637429367477,""],["separation",1.7407765595569784,""],["separation_ratio",0.4799999999999999,""]]','[]','memetic','{"population":"4"}',1,75,1.47536560007210937328e-02,'generations','');
INSERT INTO "runs" VALUES(5,'frozen','frozen','rules','solve','succeeded',3,'spec','[]',1,NULL,0,NULL,NULL,'local','39525ae5-15b2-4885-a535-a36be47ccc71','0.1.0+747cdb5864',NULL,1,0,0,'2027-01-02T15:37:18.931+00:00','2027-01-02T15:37:19.175+00:00','',0.24,0,1,NULL,'[]','[]','memetic','{"population":"100"}',1,2202,2.85477899997204076498e-02,'generations','');
INSERT INTO "runs" VALUES(6,'frozen','frozen','experiments','experiment','succeeded',4,'experiment','[]',1,NULL,0,NULL,NULL,'local','experiment-2079d45a0d026ab6adae5ea3a2ee22fc','0.1.0+747cdb5864',NULL,1,0,0,'2027-01-02T15:37:19.466+00:00','2027-01-02T15:37:21.287+00:00','',2.0,0,1,NULL,'[]','[]','','{}',0,212,3.08349909983007819391e-02,'','');
INSERT INTO "runs" VALUES(7,'frozen','frozen','vectors','solve','succeeded',5,'frozen.inline','["collection=\"frozen\""]',2,NULL,1,NULL,6,'local','trial-3ff0251445d2d7d540606f96d2d04519-1','0.1.0+747cdb5864',NULL,1,0,0,'2027-01-02T15:37:19.476+00:00','2027-01-02T15:37:19.643+00:00','',6.0,0,1,NULL,'[]','[]','memetic','{"method":"annealing","population":"32"}',1,106,1.70483269994292641058e-02,'generations','');
INSERT INTO "runs" VALUES(8,'frozen','frozen','vectors','solve','succeeded',5,'frozen.inline','["collection=\"frozen\""]',1,NULL,1,NULL,6,'local','trial-cbbb77b6b20d69785a2f5404cbe36114-1','0.1.0+747cdb5864',NULL,1,0,0,'2027-01-02T15:37:19.483+00:00','2027-01-02T15:37:19.647+00:00','',6.0,0,1,NULL,'[]','[]','memetic','{"method":"annealing","population":"32"}',1,106,1.37866639988715178333e-02,'generations','');
CREATE TABLE specs ( -- Each spec's text, once in a collection.
    id INTEGER PRIMARY KEY,
    collection TEXT NOT NULL REFERENCES collections ON DELETE CASCADE,
    hash TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (collection, hash)
);
INSERT INTO "specs" VALUES(1,'frozen','f030c67a783a827a274efc3736d0ec2e','{
 "name": "frozen",
 "data": {
  "students": {}
 },
 "encoding": {
  "type": "groups",
  "size": 5
 },
 "search": {
  "stop": {
   "generations": 1
  }
 },
 "fitness": [
  {
   "balance": "hours"
  },
  {
   "no_repeats": "published"
  }
 ],
 "constraints": [
  {
   "never_alone": "passed == \"no\""
  }
 ]
}');
INSERT INTO "specs" VALUES(2,'frozen','9c7338707af9b5f0e59b21813357ebe7','{
 "name": "frozen",
 "data": {
  "students": {}
 },
 "encoding": {
  "type": "clusters",
  "features": [
   "hours"
  ],
  "count": 2
 },
 "search": {
  "stop": {
   "generations": 1
  }
 }
}');
INSERT INTO "specs" VALUES(3,'frozen','8fb792d48a8c3c351161d4d6e2f7cd39','{
 "name": "frozen",
 "data": {
  "students": {}
 },
 "encoding": {
  "type": "rules",
  "then": "passed"
 },
 "search": {
  "stop": {
   "generations": 1
  }
 }
}');
INSERT INTO "specs" VALUES(4,'frozen','c9860862f672927aec2c359da153b3b6','{
 "name": "frozen",
 "specs": [
  {
   "spec": {
    "name": "frozen",
    "data": {},
    "encoding": {
     "type": "binary",
     "length": 6
    },
    "search": {
     "stop": {
      "generations": 1
     }
    },
    "fitness": [
     {
      "maximize": "sum(x)"
     }
    ]
   }
  }
 ],
 "seeds": 2
}');
INSERT INTO "specs" VALUES(5,'frozen','1160e8686ae1e765557b5279f394ab81','{"name": "frozen", "data": {}, "encoding": {"type": "binary", "length": "6"}, "search": {"stop": {"generations": "1"}}, "fitness": [{"maximize": "sum(x)"}]}');
CREATE TABLE terms ( -- Each fitness term's value.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    label TEXT NOT NULL,
    value REAL, -- in its own unit; null where undefined
    weight REAL NOT NULL,
    contribution REAL, -- what it adds to the score
    unit TEXT NOT NULL,
    scaled REAL, -- 0 for a typical random solution, 1 for the ideal
    random REAL, -- the value for a typical random solution
    missing INTEGER NOT NULL, -- items left out for lack of a value
    details TEXT NOT NULL, -- JSON list of [name, value, unit]
    items TEXT NOT NULL, -- JSON list: who got nothing from it
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
INSERT INTO "terms" VALUES(1,0,'balance: hours',1.99999999999999289457e-01,1.0,9.93654990085922062981e-01,'between the highest and lowest group mean',9.93654990085922062981e-01,3.56875000000000097699e+00,0,'[]','[]');
INSERT INTO "terms" VALUES(1,1,'no_repeats: published',0.0,1.0,1.0,'repeated meetings',1.0,0.0,0,'[]','[]');
INSERT INTO "terms" VALUES(2,0,'balance: hours',1.99999999999999289457e-01,1.0,9.93654990085922062981e-01,'between the highest and lowest group mean',9.93654990085922062981e-01,3.56875000000000097699e+00,0,'[]','[]');
INSERT INTO "terms" VALUES(2,1,'no_repeats: published',0.0,1.0,1.0,'repeated meetings',1.0,7.953125,0,'[]','[]');
INSERT INTO "terms" VALUES(3,0,'balance: hours',3.3,1.0,4.97100463242210244274e-01,'between the highest and lowest group mean',4.97100463242210244274e-01,3.64296875,0,'[]','[]');
INSERT INTO "terms" VALUES(3,1,'no_repeats: published',0.0,1.0,1.0,'repeated meetings',1.0,7.34375,0,'[]','[]');
INSERT INTO "terms" VALUES(4,0,'minimize: sse',7.27272727272727248504e+00,1.0,7.27272727272727248504e+00,'',NULL,NULL,0,'[]','[]');
INSERT INTO "terms" VALUES(5,0,'maximize: leverage',0.24,1.0,0.24,'',NULL,NULL,0,'[]','[]');
INSERT INTO "terms" VALUES(7,0,'maximize: sum(x)',6.0,1.0,6.0,'',NULL,NULL,0,'[]','[]');
INSERT INTO "terms" VALUES(8,0,'maximize: sum(x)',6.0,1.0,6.0,'',NULL,NULL,0,'[]','[]');
CREATE TABLE unplaced ( -- Who is in no group.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    item TEXT NOT NULL,
    round INTEGER NOT NULL
);
CREATE TABLE vector_values ( -- A vector's values.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL, -- from 1
    value REAL NOT NULL, -- in a permutation, a row number from 1
    item TEXT, -- the id of the position's row; in a permutation, of the row placed there
    map_x REAL, -- for a tour over coordinates, where the stop is
    map_y REAL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
INSERT INTO "vector_values" VALUES(7,1,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(7,2,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(7,3,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(7,4,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(7,5,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(7,6,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(8,1,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(8,2,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(8,3,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(8,4,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(8,5,1.0,NULL,NULL,NULL);
INSERT INTO "vector_values" VALUES(8,6,1.0,NULL,NULL,NULL);
CREATE TABLE vectors ( -- The result of a run of type binary, integer, real or permutation.
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    type TEXT NOT NULL
);
INSERT INTO "vectors" VALUES(7,'binary');
INSERT INTO "vectors" VALUES(8,'binary');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX runs_by_collection ON runs (collection);
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_collection_and_state ON runs (collection, state);
CREATE INDEX runs_by_spec ON runs (spec);
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE UNIQUE INDEX runs_by_request ON runs (collection, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX run_datasets_by_dataset ON run_datasets (dataset);
CREATE INDEX groupings_by_collection ON groupings (collection);
CREATE INDEX published_groupings ON groupings (collection) WHERE published_at IS NOT NULL;
CREATE INDEX groupings_by_replacement ON groupings (replaced_by) WHERE replaced_by IS NOT NULL;
CREATE INDEX unplaced_by_run ON unplaced (run);
CREATE INDEX moves_by_run ON moves (run);
CREATE INDEX run_history_by_grouping ON run_history (grouping);
CREATE VIEW memberships AS -- Groups and members in one table, for queries.
SELECT members.run, groups.round, groups.name AS group_name, members.item
FROM members JOIN groups ON groups.run = members.run AND groups.number = members.group_number;
CREATE INDEX rules_by_collection ON rules (collection);
CREATE INDEX rule_evidence_by_rule ON rule_evidence (rule);
CREATE INDEX rule_conditions_by_text ON rule_conditions (collection, text COLLATE NOCASE);
CREATE INDEX rule_conditions_by_subject ON rule_conditions (collection, subject COLLATE NOCASE);
CREATE INDEX rule_chunks_by_collection ON rule_chunks (collection, run);
CREATE INDEX rule_chunks_by_run ON rule_chunks (run);
CREATE UNIQUE INDEX rule_chunk_fields_by_name ON rule_chunk_fields (chunk, name);
CREATE VIEW verdict_names (verdict, name) AS -- What each verdict's number means.
VALUES (1, 'weakened'), (2, 'confirmed'), (3, 'contradicts'), (4, 'exception'), (5, 'subsumed'), (6, 'new');
CREATE VIEW rule_measures AS -- Each rule with its latest verdict and measures, for queries.
SELECT rules.id, collection, if_text, then_text, name AS verdict, rules.because, rules.run, count,
    1.0 * count / rows AS support,
    1.0 * count / covered AS confidence,
    1.0 * count * rows / covered / concluded AS lift,
    (1.0 * count * rows - 1.0 * covered * concluded) / rows / rows AS leverage,
    p_value
FROM rules JOIN rule_evidence USING (run, position) JOIN verdict_names ON verdict_names.verdict = rules.verdict;
CREATE INDEX experiment_cells_by_best_run ON experiment_cells (best_run);
CREATE INDEX experiment_trials_by_run ON experiment_trials (run);
CREATE INDEX erasures_by_collection ON erasures (collection);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',8);
INSERT INTO "sqlite_sequence" VALUES('rules',2);
COMMIT;
