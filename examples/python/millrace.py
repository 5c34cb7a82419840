"""Serves readers, processors and plain writers to Millrace.

Copy this file beside your plugin. It speaks version 1 of the protocol in
docs/plugin-protocol.md, and needs the packages grpcio and msgpack.
A value is text in its kind's canonical spelling, or None for NULL.
"""

import collections
import contextlib
import io
import itertools
import json
import logging
import os
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import grpc
import msgpack

VERSION = 1
MAX_MESSAGE_BYTES = 512 << 20
MAX_CALLS = 1024  # a step's highest throttle-limit


class Error(Exception):
    """An error that jobs can skip or retry by its class.

    A subclass with a `name` of its own is a new class below its parent's.
    A writer gives the index of the record to blame as `item`.
    """

    name = "error"

    def __init__(self, message, item=None):
        super().__init__(message)
        self.item = item

    @classmethod
    def lineage(cls):
        names = [c.name for c in cls.__mro__ if "name" in vars(c)]
        return names[:-1] if issubclass(cls, (Fatal, Interrupted)) else names

    def export(self):
        return {"message": str(self), "class": self.lineage(), "item": self.item}


class Parse(Error):
    """A record or value that cannot be read."""
    name = "parse"


class Constraint(Error):
    """A record that is refused."""
    name = "constraint"


class Transient(Error):
    """A failure that may pass by itself."""
    name = "transient"


class Fatal(Error):
    """No record is to blame: the step fails."""
    name = "fatal"


class Interrupted(Error):
    """A lost connection: the lane starts again from its checkpoint."""
    name = "interrupted"


class Mistake(Fatal):
    """A mistake in the job file: in the property `key`, or in the artifact as a whole."""

    def __init__(self, message, key=None):
        super().__init__(message)
        self.path = [key] if key else []

    def export(self):
        return {**super().export(), "property": self.path}


# What a reader returns in place of a record that it cannot read.
Bad = collections.namedtuple("Bad", "place raw error")

# type is text, path, integer, number or boolean. A default is text.
Property = collections.namedtuple("Property", "name doc type required default", defaults=("text", False, None))


class Artifact:
    """Is made with its properties as keywords, also to validate a job: so touch no file yet."""

    name = None
    version = ""  # which master and slaves must share; left empty, the plugin's checksum
    properties = ()
    needs = {}  # the kind of each column that a processor or writer reads, by name
    errors = ()  # its own subclasses of Error, so that jobs may name them

    def close(self):
        pass


class Reader(Artifact):
    """Its calls never overlap."""

    role = "reader"
    columns = {}  # the kind of each, by name

    def open(self, position):
        """Goes on from a position that read has returned, or from {}."""
        raise NotImplementedError

    def read(self, limit):
        """Returns up to limit records, each a tuple or a Bad, and the position after them.

        A position is a dict of text, numbers and bytes. No records mean the end.
        """
        raise NotImplementedError


class Processor(Artifact):
    """Its calls overlap, and a record may come again."""

    role = "processor"
    sets = {}  # the kind of each column that it adds or replaces, by name

    def process(self, batch):
        """Returns a list for each of `sets`, by name, with a value for every record."""
        raise NotImplementedError


class Writer(Artifact):
    """Writes at least once."""

    role = "writer"
    independent = False  # if True, calls overlap and come in any order

    def open(self):
        pass

    def write(self, batch, keys):
        """Makes the records durable. A record's key is the same whenever it comes again.

        If it fails, it has written nothing, or exactly the records before the error's item.
        """
        raise NotImplementedError


class Batch:
    """A chunk's records. batch[name] is a column, which is decoded only if it is asked for."""

    def __init__(self, names, data):
        unpacker = _unpacker(data)
        bounds = [unpacker.read_array_header() and unpacker.tell()]
        for _ in names:
            unpacker.skip()
            bounds.append(unpacker.tell())
        self._packed = {name: data[start:end] for name, start, end in zip(names, bounds, bounds[1:])}
        self._length = _unpacker(self._packed[names[0]][:5]).read_array_header()
        self._columns, self._dropped = {}, {}

    def __len__(self):
        return self._length

    def __getitem__(self, name):
        if name not in self._columns:
            self._columns[name] = msgpack.unpackb(self._packed[name])
        return self._columns[name]

    def filter(self, index):
        """Has a processor drop a record."""
        self._dropped[index] = None

    def reject(self, index, error):
        """Has a processor fail a record with an Error."""
        self._dropped[index] = error


_call = threading.local()


def add(total, amount, record=None):
    """Adds an int or a Decimal to a total of the recap. Call it on the call's own thread.

    With the index of a processor's record, the amount falls if that record is rejected later.
    """
    digits = str(amount) if isinstance(amount, int) else format(amount, "f")
    _call.notes.append({"total": total, "amount": digits, "record": 0 if record is None else record + 1})


def say(text, warning=False):
    """Raises a message in the recap, and logs it."""
    logging.log(logging.WARNING if warning else logging.INFO, "%s", text)
    _call.notes.append({"text": text, "warning": warning})


def _unpacker(data):
    return msgpack.Unpacker(io.BytesIO(data), max_buffer_size=MAX_MESSAGE_BYTES)


def _schema(kinds):
    return [{"name": name, "kind": kind} for name, kind in kinds.items()]


def _convert(prop, text, folder):
    booleans = {"true": True, "yes": True, "false": False, "no": False}
    parse = {"path": lambda t: os.path.join(folder, t), "integer": int, "number": float, "boolean": lambda t: booleans[t.lower()]}
    try:
        return parse.get(prop.type, str)(text)
    except (ValueError, KeyError):
        raise Mistake(f"expected a value of type {prop.type}", prop.name) from None


def _arguments(cls, order):
    given = {e["key"]: e["value"] for e in order["properties"].get("entries") or () if e["value"]["shape"]}
    for prop in cls.properties:
        if prop.name in given and given[prop.name]["shape"] != 1:
            raise Mistake("expected a single value", prop.name)
        text = given[prop.name].get("text", "") if prop.name in given else prop.default
        yield prop.name.replace("-", "_"), None if text is None else _convert(prop, text, order["scope"]["dir"])


class _Instance:
    """Answers the calls about one artifact. Each method returns a result and parts."""

    def __init__(self, artifact):
        self.artifact, self.names = artifact, []
        self.turn = threading.Lock()
        self.idle, self.calls, self.closed = threading.Condition(), 0, False

    @contextlib.contextmanager
    def in_use(self):
        with self.idle:
            if self.closed:
                raise Interrupted("the artifact is closed")
            self.calls += 1
        try:
            yield
        finally:
            with self.idle:
                self.calls -= 1
                self.idle.notify_all()

    def close(self):
        with self.idle:
            self.closed = True
            self.idle.wait_for(lambda: self.calls == 0)
        self.artifact.close()

    def bind(self, schema):
        kinds = {field["name"]: field["kind"] for field in schema}
        for name, kind in self.artifact.needs.items():
            if name not in kinds:
                raise Mistake(f"it needs the column {name}, and the records have {', '.join(kinds)}")
            if kind not in ("text", kinds[name]):
                raise Mistake(f"the column {name} must be of type {kind}, and is {kinds[name]}; name it in the reader's types")
        self.names = list(kinds)
        return kinds

    def ReaderSchema(self, _args, _data):
        return _schema(self.artifact.columns),

    def ReaderOpen(self, start, _data):
        with self.turn:
            self.artifact.open(start["position"])
        return None,

    def ReaderNext(self, limit, _data):
        with self.turn:  # the host does not wait for a call that it has cancelled
            records, position = self.artifact.read(limit["records"])
        if not records:
            raise _End
        cut = {"count": len(records), "position": position}
        if Bad in map(type, records):
            bad = ((i, r) for i, r in enumerate(records) if type(r) is Bad)
            cut["bad"] = [{"index": i, "error": r.error.export(), "origin": {"place": r.place, "raw": r.raw}} for i, r in bad]
            records = [r for r in records if type(r) is not Bad]
        return cut, None, list(zip(*records, strict=True))

    def ProcessorBind(self, schema, _data):
        kinds = {**self.bind(schema), **self.artifact.sets}
        self.made = [name for name in kinds if name in self.artifact.sets]
        self.sources = [-1 if name in self.made else self.names.index(name) for name in kinds]
        return _schema(kinds),

    def ProcessorProcess(self, _args, data):
        batch = Batch(self.names, data)
        made = self.artifact.process(batch)
        columns, kept = [made[name] for name in self.made], None
        if any(len(column) != len(batch) for column in columns):
            raise Fatal("process must return a value for every record, also for those that it drops")
        if batch._dropped:
            keep = [True] * len(batch)
            for index in batch._dropped:
                keep[index] = False
            kept, *columns = (list(itertools.compress(c, keep)) for c in [range(len(batch)), *columns])
        failures = [{"index": i, "error": e.export()} for i, e in sorted(batch._dropped.items()) if e is not None]
        return {"sources": self.sources, "failures": failures}, kept, columns

    def WriterBind(self, setup, _data):
        self.bind(setup["schema"])
        return {"independent": self.artifact.independent},

    def PlainOpen(self, _state, _data):
        self.artifact.open()
        return None,

    def PlainWrite(self, _args, data):
        unpacker = _unpacker(data)
        keys = unpacker.unpack()
        with contextlib.nullcontext() if self.artifact.independent else self.turn:
            self.artifact.write(Batch(self.names, data[unpacker.tell():]), keys)
        return None,


class _End(Exception):
    """The end of a reader's input."""


class _Service(grpc.GenericRpcHandler):
    def __init__(self, classes):
        self.classes = {(cls.role, cls.name): cls for cls in classes}
        self.instances = {}

    def service(self, details):
        """Returns None for any other method, which gRPC then answers as unimplemented."""
        service, _, method = details.method[1:].partition("/")
        if service == f"millrace.plugin.v{VERSION}.Plugin" and method[:1].isupper() and (hasattr(self, method) or hasattr(_Instance, method)):
            return grpc.unary_unary_rpc_method_handler(lambda message, _context: self.answer(method, message))
        return None

    def answer(self, method, message):
        unpacker = _unpacker(message)
        header, _call.notes = unpacker.unpack(), []
        try:
            result, *parts = self.dispatch(method, header["target"], header["args"], message[unpacker.tell():])
            return b"".join(map(msgpack.packb, [{"result": result, "notes": _call.notes}, *parts]))
        except _End:
            error = {"end": True}
        except Error as e:
            error = e.export()
        except Exception:  # a bug, for which no record may be skipped
            error = Fatal(traceback.format_exc()).export()
        return msgpack.packb({"error": error, "notes": _call.notes})

    def dispatch(self, method, target, args, data):
        if hasattr(self, method):
            return getattr(self, method)(target, args),
        instance = self.instances.get(target)
        if instance is None:
            raise Interrupted("the artifact is closed")
        with instance.in_use():
            return getattr(instance, method)(args, data)

    def Describe(self, _target, _args):
        return [{
            "role": cls.role, "name": cls.name, "version": cls.version, "doc": " ".join((cls.__doc__ or "").split()),
            "properties": [p._asdict() for p in cls.properties], "classes": [e.lineage() for e in cls.errors],
        } for cls in self.classes.values()]

    def New(self, target, order):
        cls = self.classes[order["role"], order["name"]]
        self.instances[target] = _Instance(cls(**dict(_arguments(cls, order))))
        return {"writer": "plain" if cls.role == "writer" else None, "takes": _schema(cls.needs)}

    def Close(self, target, _args):
        if instance := self.instances.pop(target, None):
            instance.close()


class _JSONLines(logging.Formatter):
    def format(self, record):
        level = {"WARNING": "WARN", "CRITICAL": "ERROR"}.get(record.levelname, record.levelname)
        return json.dumps({"level": level, "msg": super().format(record)})


def serve(*classes):
    """Serves the artifacts until the host is done or gone. Print nothing before it."""
    if os.environ.get("MILLRACE_PLUGIN") != "artifacts":
        sys.exit("This is a Millrace plugin. Put it in the folder that --plugins names; `master artifacts` then lists what it offers.")
    log = logging.StreamHandler(sys.stderr)
    log.setFormatter(_JSONLines())
    logging.basicConfig(level=os.environ["MILLRACE_PLUGIN_LOG_LEVEL"], handlers=[log], force=True)
    for number in signal.SIGINT, signal.SIGTERM:  # the host needs its plugins to stop in order
        signal.signal(number, lambda *_: None)

    options = [("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]
    server = grpc.server(ThreadPoolExecutor(MAX_CALLS), handlers=[_Service(classes)], options=options)
    socket = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "socket")
    server.add_insecure_port("unix:" + socket)
    server.start()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"1|{VERSION}|unix|{socket}|grpc")
    sys.stdin.read()  # it closes however the host ends
    os._exit(0)
