-- Times are milliseconds since 1970. Each column named record is msgpack.

-- +goose Up
create table millrace_instance (
  id       bigint  primary key generated always as identity,
  job      text    not null,
  identity text    not null,
  serial   bigint  not null,
  -- The last attempt that has been taken; launches compare and set it.
  attempt  bigint  not null,
  unique (job, identity, serial)
);

create table millrace_execution (
  id          bigint  primary key generated always as identity,
  instance    bigint  not null references millrace_instance on delete cascade,
  attempt     bigint  not null,
  round       bigint  not null,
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
  started     bigint  not null,
  renewed     bigint  not null,
  ended       bigint,
  unique (instance, attempt)
);

create index millrace_running on millrace_execution (id) where ended is null;

create table millrace_step_execution (
  execution bigint  not null references millrace_execution on delete cascade,
  sequence  bigint  not null,
  name      text    not null,
  record    bytea   not null,
  primary key (execution, sequence)
);

create table millrace_step (
  key      text    primary key,
  instance bigint  not null references millrace_instance on delete cascade,
  name     text    not null,
  round    bigint  not null,
  record   bytea   not null,
  unique (instance, name, round)
);

create table millrace_lane (
  step   text    not null references millrace_step on delete cascade,
  lane   bigint  not null,
  record bytea   not null,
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
