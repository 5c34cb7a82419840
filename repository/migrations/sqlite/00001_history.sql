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
