"""A property that is worked out once for each object."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """Python 3.11's own has one lock for all the objects of a class, so that threads would wait for each other."""

        def __init__(self, work: Any) -> None:
            self.work, self.__doc__ = work, work.__doc__

        def __get__(self, instance: Any, owner: type) -> Any:
            return self if instance is None else vars(instance).setdefault(self.work.__name__, self.work(instance))
