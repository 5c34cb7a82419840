-- Times are milliseconds since 1970. Each column named record is msgpack.

-- +goose Up
-- Launches and purges of a job take turns at its row.
create table millrace_job (
  name      text    primary key,
  instances bigint  not null
);

-- What a purge keeps of the last instance of an identity.
create table millrace_purged (
  job       text    not null,
  identity  text    not null,
  serial    bigint  not null,
  execution bigint  not null,
  status    text    not null,
  ended     bigint  not null,
  primary key (job, identity)
);

create table millrace_instance (
  id       bigint  primary key generated always as identity,
  job      text    not null,
  identity text    not null,
  serial   bigint  not null,
  -- The last attempt that has been taken; launches compare and set it.
  attempt  bigint  not null,
  unique (job, identity, serial)
);

create index millrace_instance_by_job on millrace_instance (job, id);

create table millrace_execution (
  id          bigint  primary key generated always as identity,
  instance    bigint  not null references millrace_instance on delete cascade,
  attempt     bigint  not null,
  round       bigint  not null,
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
  pid         bigint  not null,
  token       text    not null,
  controller  text    not null default '',
  launched_by text    not null default '',
  plan        text    not null default '',
  started     bigint  not null,
  renewed     bigint  not null,
  ended       bigint,
  -- msgpack.
  raised      bytea,
  unique (instance, attempt)
);

create index millrace_running on millrace_execution (id) where ended is null;
create index millrace_by_start on millrace_execution (started, id);
-- These are ordered by id + 0, as the primary key is not. Given the choice, the planner
-- may walk that key through a million rows for a job that has not run lately.
create index millrace_by_job on millrace_execution (job, (id + 0));
create index millrace_by_status on millrace_execution (status, (id + 0));
create index millrace_by_job_status on millrace_execution (job, status, (id + 0));

create table millrace_outline (
  execution bigint  primary key references millrace_execution on delete cascade,
  record    bytea   not null
);

create table millrace_step_execution (
  execution bigint  not null references millrace_execution on delete cascade,
  sequence  bigint  not null,
  name      text    not null,
  record    bytea   not null,
  primary key (execution, sequence)
);

create table millrace_step (
  key      text    primary key,
  -- Null while a purge deletes what belongs to the step, a little at a time.
  instance bigint  references millrace_instance on delete set null,
  name     text    not null,
  round    bigint  not null,
  record   bytea   not null,
  unique (instance, name, round)
);

create table millrace_lane (
  step    text    not null references millrace_step on delete cascade,
  lane    bigint  not null,
  status  text    not null,
  rejects boolean not null,
  record  bytea   not null,
  primary key (step, lane)
);

create table millrace_reject (
  step   text    not null references millrace_step on delete cascade,
  lane   bigint  not null,
  number bigint  not null,
  record bytea   not null,
  mended bytea,
  primary key (step, lane, number)
);

create table millrace_run (
  step      text    not null references millrace_step on delete cascade,
  lane      bigint  not null,
  execution bigint  not null,
  number    bigint  not null,
  record    bytea   not null,
  primary key (step, lane, execution, number)
);

-- What controllers keep.

create table millrace_launch (
  execution bigint  primary key references millrace_execution on delete cascade,
  request   text    unique,
  custody   text    not null,
  deaths    bigint  not null,
  successor bigint  not null default 0
);

create index millrace_watched on millrace_launch (execution) where custody = 'watched';

create table millrace_plan (
  id         bigint  primary key generated always as identity,
  job        text    not null,
  parameters text    not null,
  cron       text    not null,
  once       bigint  not null,
  zone       text    not null,
  missed     text    not null,
  fresh      boolean not null,
  paused     boolean not null,
  -- The first time that has not been dealt with, or 0. Firings compare and set it.
  due        bigint  not null
);

create table millrace_firing (
  plan      bigint  not null references millrace_plan on delete cascade,
  planned   bigint  not null,
  fired     bigint  not null,
  outcome   text    not null,
  execution bigint  not null,
  reason    text    not null,
  primary key (plan, planned)
);

create table millrace_action (
  id        bigint  primary key generated always as identity,
  at        bigint  not null,
  actor     text    not null,
  source    text    not null,
  action    text    not null,
  job       text    not null,
  execution bigint  not null,
  detail    text    not null,
  outcome   text    not null,
  reason    text    not null
);

create table millrace_session (
  digest  text    primary key,
  name    text    not null,
  expires bigint  not null
);
