/* HotSpot's frames. Slots are words from the frame pointer. */
#ifndef WICK_ARCH_HOTSPOT_FRAME_H
#define WICK_ARCH_HOTSPOT_FRAME_H

enum {
    /* An interpreted frame starts in the unused part of its caller's expression stack. */
    FRAMES_OVERLAP = 1,
    SLOT_CALL_WRAPPER = -8,
    SLOT_SENDER_SP = -1,
    SLOT_METHOD = -3,
    SLOT_LOCALS = -8,
    SLOT_BYTECODE_POINTER = -9,
    SLOT_BYTECODE_POINTER_OF_JDK_8 = -7,
    REGISTER_BYTECODE_POINTER = 22,
};

#endif
