#ifndef WICK_SYMBOLIZE_RENAME_FRAMES_H
#define WICK_SYMBOLIZE_RENAME_FRAMES_H

#include "profile/profile.h"

/* Moves samples to stacks that have renamed[frame] in place of each frame, where that is not 0.
 * The ids of existing stacks stay valid. */
void rename_frames(struct profile *profile, const frame_id *renamed, size_t count);

#endif
