// A box of pixels within a larger volume, so that trimming copies nothing.
#ifndef WEALD_WINDOW_H
#define WEALD_WINDOW_H

#include "single.h"

struct Window {
    const Single* corner;
    Index plane, row;     // the volume's strides
    Index height, width;  // the box's

    STEP const Single* at(Index pixel) const {
        const Index line = pixel / width;
        return corner + line / height * plane + line % height * row + pixel % width;
    }
};

#endif
