"""
An audit of k-means
===================

k-means is asked for six clusters of wines that come from three growers. The report sees neither
number, and says which clusters are fragments, and of what.
"""

import matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from skms import AntiDiffusionDiagnostics
from skms.plot import TrustDisplay

X = scale(load_wine().data)
labels = KMeans(6, n_init=10, random_state=0).fit_predict(X)
diagnostics = AntiDiffusionDiagnostics().fit(X)
report = diagnostics.report(labels)
print(report)

# %%
# The trust map shows where any clustering of these wines is doubtful.

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
points = TrustDisplay.from_estimator(diagnostics, X, ax=right).points
for cluster, verdict in zip(report["cluster"], report["verdict"], strict=True):
    left.scatter(*points[labels == cluster].T, 20, label=f"{cluster}: {verdict}")
left.legend(fontsize="small", ncols=2, loc="upper center")
left.set(title="k-means", ymargin=0.2)
plt.show()
