-- Times are milliseconds since 1970. Each column named record is msgpack.

-- +goose Up
-- Launches and purges of a job take turns at its row.
create table millrace_job (
  name      text    primary key,
  instances integer not null
) without rowid;

-- What a purge keeps of the last instance of an identity.
create table millrace_purged (
  job       text    not null,
  identity  text    not null,
  serial    integer not null,
  execution integer not null,
  status    text    not null,
  ended     integer not null,
  primary key (job, identity)
) without rowid;

create table millrace_instance (
  id       integer primary key autoincrement,
  job      text    not null,
  identity text    not null,
  serial   integer not null,
  -- The last attempt that has been taken; launches compare and set it.
  attempt  integer not null,
  unique (job, identity, serial)
);

create index millrace_instance_by_job on millrace_instance (job, id);

create table millrace_execution (
  id          integer primary key autoincrement,
  instance    integer not null references millrace_instance on delete cascade,
  attempt     integer not null,
  round       integer not null,
  job         text    not null,
  parameters  text    not null,
  file        text    not null,
  dir         text    not null,
  status      text    not null,
  reason_code text    not null default '',
  reason_text text    not null default '',
  exit_status text    not null default '',
  restart_at  text    not null default '',
  host        text    not null,
  pid         integer not null,
  token       text    not null,
  controller  text    not null default '',
  launched_by text    not null default '',
  plan        text    not null default '',
  started     integer not null,
  renewed     integer not null,
  ended       integer,
  -- msgpack.
  raised      blob,
  unique (instance, attempt)
);

create index millrace_running on millrace_execution (id) where ended is null;
create index millrace_by_start on millrace_execution (started, id);
create index millrace_by_job on millrace_execution (job, id);
create index millrace_by_status on millrace_execution (status, id);
create index millrace_by_job_status on millrace_execution (job, status, id);

create table millrace_outline (
  execution integer primary key references millrace_execution on delete cascade,
  record    blob    not null
);

create table millrace_step_execution (
  execution integer not null references millrace_execution on delete cascade,
  sequence  integer not null,
  name      text    not null,
  record    blob    not null,
  primary key (execution, sequence)
) without rowid;

create table millrace_step (
  key      text    primary key,
  -- Null while a purge deletes what belongs to the step, a little at a time.
  instance integer references millrace_instance on delete set null,
  name     text    not null,
  round    integer not null,
  record   blob    not null,
  unique (instance, name, round)
) without rowid;

create table millrace_lane (
  step    text    not null references millrace_step on delete cascade,
  lane    integer not null,
  status  text    not null,
  rejects boolean not null,
  record  blob    not null,
  primary key (step, lane)
) without rowid;

create table millrace_reject (
  step   text    not null references millrace_step on delete cascade,
  lane   integer not null,
  number integer not null,
  record blob    not null,
  mended blob,
  primary key (step, lane, number)
) without rowid;

create table millrace_run (
  step      text    not null references millrace_step on delete cascade,
  lane      integer not null,
  execution integer not null,
  number    integer not null,
  record    blob    not null,
  primary key (step, lane, execution, number)
) without rowid;

-- What controllers keep.

create table millrace_launch (
  execution integer primary key references millrace_execution on delete cascade,
  request   text    unique,
  custody   text    not null,
  deaths    integer not null,
  successor integer not null default 0
);

create index millrace_watched on millrace_launch (execution) where custody = 'watched';

create table millrace_plan (
  id         integer primary key autoincrement,
  job        text    not null,
  parameters text    not null,
  cron       text    not null,
  once       integer not null,
  zone       text    not null,
  missed     text    not null,
  fresh      boolean not null,
  paused     boolean not null,
  -- The first time that has not been dealt with, or 0. Firings compare and set it.
  due        integer not null
);

create table millrace_firing (
  plan      integer not null references millrace_plan on delete cascade,
  planned   integer not null,
  fired     integer not null,
  outcome   text    not null,
  execution integer not null,
  reason    text    not null,
  primary key (plan, planned)
);

create table millrace_action (
  id        integer primary key autoincrement,
  at        integer not null,
  actor     text    not null,
  source    text    not null,
  action    text    not null,
  job       text    not null,
  execution integer not null,
  detail    text    not null,
  outcome   text    not null,
  reason    text    not null
);

create table millrace_session (
  digest  text    primary key,
  name    text    not null,
  expires integer not null
);
