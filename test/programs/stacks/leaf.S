/* A leaf without CFI. It has a frame only with FRAME, and leaves LOCALS bytes of stack as they were. */
        .text
        .globl  leaf
        .type   leaf, @function
leaf:
#ifdef FRAME
        push    %rbp
        mov     %rsp, %rbp
#endif
        sub     $LOCALS, %rsp
        mov     %rdi, %rax
1:      dec     %rdi
        jnz     1b
        add     $LOCALS, %rsp
#ifdef FRAME
        pop     %rbp
#endif
        ret
        .size   leaf, . - leaf

        .section .note.GNU-stack, "", @progbits
