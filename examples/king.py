"""A king that steps north, south, east or west at random ends up on every square with chance 1/64.

python examples/king.py [PICTURE]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from unnoise.model import make_process

moves = np.zeros((64, 64))
for square, (rank, file) in enumerate(np.ndindex(8, 8)):
    for up, right in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        on_board = 0 <= rank + up < 8 and 0 <= file + right < 8
        moves[square, square + (8 * up + right) * on_board] += 1 / 4

process = make_process("matrix", symbols=64, timesteps=1000, matrix=moves, start=0.5, stop=0.5)
E1 = 4

figure = Figure(figsize=(10, 2.1), layout="constrained")
for axes, t in zip(figure.subplots(1, 6), (0, 2, 10, 40, 150, 1000), strict=True):
    board = process.transition(0, t)[E1].reshape(8, 8).numpy()
    axes.imshow(board, origin="lower", cmap="Blues", vmin=0, vmax=max(board.max(), 3 / 64))
    axes.set(title=f"t = {t}", xlabel=f"at most {board.max():.4f}", xticks=[], yticks=[])
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "king.png", dpi=90)
print(f"{np.abs(board - 1 / 64).max():.1e} is the furthest that any square ends from 1/64")
