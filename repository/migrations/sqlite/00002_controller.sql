-- What controllers keep. Times are milliseconds since 1970.

-- +goose Up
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
