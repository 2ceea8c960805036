"""What all the displays share."""

from typing import Any, Self

from sklearn.utils.validation import check_is_fitted


class Display:
    """Data that can be drawn. `plot` sets the attributes `ax_` and `figure_`."""

    def plot(self, ax: Any = None) -> Self:
        """Draw on the matplotlib axes `ax`, or on new ones, and return the display."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        self._draw(ax)
        return self

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError


def check_fitted(estimator: Any, kind: type) -> None:
    if not isinstance(estimator, kind):
        raise TypeError(f"Expected a fitted {kind.__name__}, got {type(estimator).__name__}.")
    check_is_fitted(estimator)
