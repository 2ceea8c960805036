"""
A photograph from a few scribbles
=================================

Each pixel is a row of colour and position. The scribbles are a mask that is 0 where nothing is
drawn. The photograph is by Rachel Michetti (CC0).
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from skimage import color, data, draw

from skms import SupervisedMeanShift

photo = data.coffee()
position = np.indices(photo.shape[:2]).reshape(2, -1).T
X = np.c_[color.rgb2lab(photo).reshape(-1, 3), position / 6]

strokes = {
    "table": [(20, 20, 380, 30), (20, 480, 370, 570), (385, 60, 385, 130), (15, 60, 15, 170)],
    "saucer": [(200, 100, 330, 190), (150, 440, 290, 440), (365, 250, 350, 380)],
    "coffee": [(140, 230, 150, 340)],
    "cup": [(45, 240, 45, 340), (110, 185, 70, 205), (75, 380, 125, 395)],
}
mask = np.zeros(photo.shape[:2], np.uint8)
for value, lines in enumerate(strokes.values(), start=1):
    for line in lines:
        mask[draw.line(*line)] = value

labels = SupervisedMeanShift(unlabeled=0, discover=False).fit_predict(X, mask.ravel())

_, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
colors = {"cmap": ListedColormap(["C0", "C2", "C4", "C9"]), "vmin": 0.5, "vmax": 4.5}
left.imshow(photo)
left.scatter(*np.nonzero(mask)[::-1], 6, mask[mask > 0], **colors)
right.imshow(color.rgb2gray(photo), cmap="gray")
right.imshow(labels.reshape(mask.shape), alpha=0.65, **colors)
left.set(title=f"scribbles: {', '.join(strokes)}", xticks=[], yticks=[])
right.set(title=f"{len(X):,} pixels labelled", xticks=[], yticks=[])
plt.show()
