"""Pictures of successive states, drawn on axes that hold still."""

import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

# A scene sets up a figure's axes for all the states. It returns a function that draws
# state t on them and gives its caption.
Scene = Callable[[Figure, Sequence[Any]], Callable[[int], str]]

_SIZE_IN_INCHES = (7.2, 3.0)
_DOTS_PER_INCH = 130


class Frame(NamedTuple):
    webp: bytes
    caption: str


class Film:
    def __init__(self, scene: Scene, states: Sequence[Any]) -> None:
        self.n_frames = len(states)
        self.figure = Figure(_SIZE_IN_INCHES, _DOTS_PER_INCH, layout="constrained")
        self._canvas = FigureCanvasAgg(self.figure)
        self._draw = scene(self.figure, states)
        self._frames: dict[int, Frame] = {}
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine("none")
        for axes in self.figure.axes:
            axes.autoscale(False)
        self._backdrop = {artist for axes in self.figure.axes for artist in axes.get_children()}

    def frame(self, t: int) -> Frame:
        if t not in self._frames:
            self._wipe()
            caption = self._draw(t)
            self._frames[t] = Frame(self._photograph(), caption)
        return self._frames[t]

    def _wipe(self) -> None:
        for axes in self.figure.axes:
            for artist in set(axes.get_children()) - self._backdrop:
                artist.remove()
            axes.containers.clear()
            axes.set_prop_cycle(None)

    def _photograph(self) -> bytes:
        self._canvas.draw()
        size = self._canvas.get_width_height()
        image = Image.frombytes("RGBA", size, bytes(self._canvas.buffer_rgba())).convert("RGB")
        file = io.BytesIO()
        # Fewer shades halve the file. Rounding them one by one keeps each colour the same in
        # every frame, which a palette fitted to the frame would not.
        shades = [17 * round(value / 17) for value in range(256)]
        image.point(3 * shades).save(file, "webp", lossless=True, quality=20, method=2)
        return file.getvalue()
