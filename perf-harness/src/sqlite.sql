-- The tables of rustc-perf's database that its site and collector use, as they stand after its
-- 22nd migration. A newer rustc-perf migrates the file onwards when it opens it.
pragma user_version = 22;

create table benchmark(name text primary key not null, stabilized bool not null, category text not null default '');
create table artifact(id integer primary key not null, name text not null unique, date integer, type text not null);
create table collection(id integer primary key not null, perf_commit text);

create table pstat_series(
    id integer primary key not null,
    crate text not null references benchmark(name) on delete cascade on update cascade,
    profile text not null,
    scenario text not null,
    backend text not null,
    target text not null,
    frontend_threads integer not null,
    metric text not null,
    unique(crate, profile, scenario, backend, target, frontend_threads, metric)
);
create table pstat(
    series integer references pstat_series(id) on delete cascade on update cascade,
    aid integer references artifact(id) on delete cascade on update cascade,
    cid integer references collection(id) on delete cascade on update cascade,
    value double not null,
    primary key(series, aid, cid)
);
create table error(
    id integer primary key,
    aid integer not null references artifact(id) on delete cascade on update cascade,
    message text not null,
    context text not null,
    job_id integer
);

-- An export leaves these empty.
create table runtime_pstat_series(id integer primary key not null, benchmark text not null, target text not null, metric text not null, unique(benchmark, target, metric));
create table runtime_pstat(series integer, aid integer, cid integer, value double not null, primary key(series, aid, cid));
create table artifact_size(aid integer, component text not null, size integer not null, unique(aid, component));
create table artifact_collection_duration(aid integer primary key not null, date_recorded timestamp not null, duration integer not null);
create table rustc_compilation(aid integer, cid integer, crate text not null, duration integer not null, primary key(aid, cid, crate));
create table raw_self_profile(aid integer, cid integer, crate text not null, profile text not null, cache text not null, primary key(aid, cid, crate, profile, cache));
