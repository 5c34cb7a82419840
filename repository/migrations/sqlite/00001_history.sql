-- Times are milliseconds since 1970. Each column named record is msgpack.

-- +goose Up
create table millrace_instance (
  id       integer primary key autoincrement,
  job      text    not null,
  identity text    not null,
  serial   integer not null,
  -- The last attempt that has been taken; launches compare and set it.
  attempt  integer not null,
  unique (job, identity, serial)
);

create table millrace_execution (
  id          integer primary key autoincrement,
  instance    integer not null references millrace_instance on delete cascade,
  attempt     integer not null,
  round       integer not null,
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
  started     integer not null,
  renewed     integer not null,
  ended       integer,
  unique (instance, attempt)
);

create index millrace_running on millrace_execution (id) where ended is null;

create table millrace_step_execution (
  execution integer not null references millrace_execution on delete cascade,
  sequence  integer not null,
  name      text    not null,
  record    blob    not null,
  primary key (execution, sequence)
) without rowid;

create table millrace_step (
  key      text    primary key,
  instance integer not null references millrace_instance on delete cascade,
  name     text    not null,
  round    integer not null,
  record   blob    not null,
  unique (instance, name, round)
) without rowid;

create table millrace_lane (
  step   text    not null references millrace_step on delete cascade,
  lane   integer not null,
  record blob    not null,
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
