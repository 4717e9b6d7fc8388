/* HotSpot's frames. Slots are words from the frame pointer. */
#ifndef WICK_ARCH_HOTSPOT_FRAME_H
#define WICK_ARCH_HOTSPOT_FRAME_H

enum {
    FRAMES_OVERLAP = 0,
    SLOT_CALL_WRAPPER = -6, /* in the frame through which native code calls Java */
    /* In an interpreted frame. */
    SLOT_SENDER_SP = -1,
    SLOT_METHOD = -3,
    SLOT_LOCALS = -7,
    SLOT_BYTECODE_POINTER = -8,
    SLOT_BYTECODE_POINTER_OF_JDK_8 = -7,
    REGISTER_BYTECODE_POINTER = 13,
};

#endif
