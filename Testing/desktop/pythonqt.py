"""PythonQt's rules, imposed on PyQt objects by a proxy."""

import inspect
import re

from PyQt5 import QtCore, sip

slot_errors = []
"""Exceptions raised in slots. The application would only print them, so tests look here."""


def wrap(value):
    if isinstance(value, list):
        return tuple(wrap(item) for item in value)
    if not isinstance(value, sip.simplewrapper):
        return value
    if hasattr(value, "__int__"):  # flags
        return int(value)
    if "_proxy" not in vars(value):
        value._proxy = object.__new__(proxy_class(type(value)))
        vars(value._proxy).update(_raw=value, _links=[])
    return value._proxy


def unwrap(value):
    return value._raw if isinstance(value, Proxy) else value


def wrapped(function):
    def call(*arguments):  # PythonQt takes no keyword arguments
        arguments = [unwrap(argument) for argument in arguments]
        try:
            return wrap(function(*arguments))
        except TypeError:
            # PythonQt takes a plain int for item flags, and PyQt does not.
            if getattr(function, "__name__", "") != "setFlags":
                raise
            return function(QtCore.Qt.ItemFlags(*arguments))

    return call


def _call_slot(slot, arguments):
    """Surplus arguments are dropped, but only for plain functions and methods."""
    code = slot.__code__ if inspect.isfunction(slot) or inspect.ismethod(slot) else None
    if code and not code.co_flags & inspect.CO_VARARGS:
        arguments = arguments[: code.co_argcount - inspect.ismethod(slot)]
    try:
        slot(*map(wrap, arguments))
    except Exception as error:
        slot_errors.append(error)


def _signals(raw):
    """The bound PyQt signal for each C++ signature."""
    meta, found = raw.metaObject(), {}
    for method in map(meta.method, range(meta.methodCount())):
        name = bytes(method.name()).decode()
        if method.methodType() == method.Signal and not name.startswith("_"):
            found[bytes(method.methodSignature()).decode()] = name
    return found | getattr(raw, "SIGNALS", {})


class Signal:
    def __init__(self, owner, signatures):
        self._owner, self._signatures = owner, signatures

    def _signature(self):
        with_arguments = [each for each in self._signatures if not each.endswith("()")]
        if len(with_arguments) > 1:
            raise TypeError(f"connect by signature: {with_arguments} are overloads")
        return (with_arguments or self._signatures)[0]

    def connect(self, slot):
        return self._owner.connect(self._signature(), slot)

    def disconnect(self, slot=None):
        return self._owner.disconnect(self._signature(), slot)


class _ProxyType(type):
    def __getattr__(cls, name):
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(cls._class, name)
        return wrapped(member) if callable(member) else member


class Proxy(metaclass=_ProxyType):
    def __new__(cls, *arguments):
        return wrap(cls._class(*map(unwrap, arguments)))

    def _property(self, name):
        # PythonQt hides QTimer's singleShot property, in favour of the static function.
        if not isinstance(self._raw, QtCore.QObject) or name == "singleShot":
            return None
        meta = self._raw.metaObject()
        index = meta.indexOfProperty("objectName" if name == "name" else name)
        return meta.property(index) if index >= 0 else None

    def __getattr__(self, name):
        raw = self._raw
        if found := self._property(name):
            return wrap(found.read(raw))
        if isinstance(raw, QtCore.QObject):
            if name in [bytes(each).decode() for each in raw.dynamicPropertyNames()]:
                return wrap(raw.property(name))
            if signatures := [each for each in _signals(raw) if each.startswith(name + "(")]:
                return Signal(self, signatures)
        qt_class = next(each for each in type(raw).__mro__ if each.__module__.startswith("PyQt5"))
        public = hasattr(qt_class, name) or name in getattr(raw, "CALLABLE", ())
        if name.startswith("_") or not public:
            raise AttributeError(f"{self.className()} has no attribute named '{name}'")
        member = getattr(raw, name)
        return wrapped(member) if callable(member) else member

    def __setattr__(self, name, value):
        found = self._property(name)
        if not found or not found.isWritable():
            raise AttributeError(f"'{name}' is not a writable property of {self.className()}")
        if not found.write(self._raw, unwrap(value)):
            raise AttributeError(f"Property '{name}' does not accept {value!r}")

    def className(self):
        return type(self._raw).__name__

    def connect(self, signature, slot):
        signature = re.sub(r"const |[&\s]", "", signature)
        signals = _signals(self._raw)
        if signature not in signals:
            raise AttributeError(f"{self.className()} has no signal {signature}")
        signal = getattr(self._raw, signals[signature])
        if signature.endswith("(QString)") and "(int)" in signal.signal:
            signal = signal[str]
        count = 0 if signature.endswith("()") else signature.count(",") + 1
        link = signal.connect(lambda *arguments: _call_slot(slot, arguments[:count]))
        self._links.append((signature, slot, link))
        return True

    def disconnect(self, signature, slot=None):
        matches = [each for each in self._links if each[0] == signature and slot in (None, each[1])]
        for match in matches:
            QtCore.QObject.disconnect(match[2])
            self._links.remove(match)
        return bool(matches)


_classes = {}


def proxy_class(raw_class):
    """Mirrors the Qt hierarchy, so that isinstance works."""
    if raw_class not in _classes:
        base = raw_class.__bases__[0]
        parent = Proxy if base in (sip.wrapper, sip.simplewrapper) else proxy_class(base)
        _classes[raw_class] = _ProxyType(raw_class.__name__, (parent,), {"_class": raw_class})
    return _classes[raw_class]


def single_shot(milliseconds, slot):
    QtCore.QTimer.singleShot(milliseconds, lambda: _call_slot(slot, ()))
