"""Made the model file in this folder, and what it gives. Run: python -m tests.imaging.format_1.make

It stands for the files that users have saved, so it is never made again once a release has read it.
A new format gets a new folder.
"""

from pathlib import Path

import numpy as np

from tests.imaging.samples import blobs, classifier

HERE = Path(__file__).parent


def two_channels(shape, seed):
    image, labels = blobs(shape, seed, noise=60)
    return np.stack([image, image[::-1]], axis=-1), labels


def main():
    model = classifier(n_estimators=5, folds=2, spacing="2,1,1um", costs={2: {1: 2}}, min_probability=0.7)
    model.fit(*two_channels((6, 36, 36), seed=0)).save(HERE / "pixels.weald")
    image = two_channels((4, 8, 9), seed=1)[0]
    decided, probabilities = model.decide(image), model.predict_proba(image)
    np.savez_compressed(
        HERE / "pixels.npz",
        image=image,
        labels=decided.data,
        rejected=decided.mask,
        probabilities=probabilities,
    )


if __name__ == "__main__":
    main()
