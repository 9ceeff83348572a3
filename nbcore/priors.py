"""Where the class priors come from."""

from dataclasses import dataclass

import numpy as np

from nbcore.arrays import Array, Floats
from nbcore.errors import InputError, brief, suggestion
from nbcore.values import category_key


@dataclass(frozen=True)
class Prior:
    """Given priors, in class order or by name; or else learned ones, or else equal ones."""

    given: list[float] | dict[str, float] | None = None
    learned: bool = True
    name: str = "class_prior"

    def of(self, classes: Array, totals: Floats) -> Floats:
        """The priors. Given by name, those of classes that haven't come yet are shared out."""
        if self.given is None:
            return totals / totals.sum() if self.learned else np.full(len(totals), 1 / len(totals))
        if isinstance(self.given, list):
            if len(self.given) != len(classes):
                raise InputError(
                    f"{self.name} has {len(self.given)} values, {brief(self.given)}, "
                    f"but there are {len(classes)} classes: {brief(classes)}"
                )
            return np.array(self.given)
        shares = np.array([self.given[name] for name in self._names(classes)])
        return shares / shares.sum() if shares.any() else np.full(len(shares), 1 / len(shares))

    def check(self, classes: Array, totals: Floats) -> None:
        """Raise InputError unless given priors are for exactly these classes."""
        self.of(classes, totals)
        if isinstance(self.given, dict):
            for name in sorted(self.given.keys() - set(self._names(classes))):
                raise InputError(
                    f"{self.name} names {name!r}, which is not one of the classes {brief(classes)}"
                )

    def _names(self, classes: Array) -> list[str]:
        """The key for each class. That of the class 1.0 may be '1', and of True 'true'."""
        given = [str(name) for name in self.given or ()]
        exact, loose = set(given), {category_key(name, False): name for name in given}
        names = []
        for label in classes.tolist():
            name = str(label) if str(label) in exact else loose.get(category_key(label, False))
            if name is None:
                raise InputError(
                    f"{self.name} has no value for the class {label!r}; it names {brief(given)}"
                    + suggestion(str(label), given)
                )
            names.append(name)
        return names
