/* The library runs this in signal handlers too. */
#include "wire/bpf.h"

#include "common/bytes.h"

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return b ? a / b : 0;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << (b & 31);
    case BPF_RSH:
        return a >> (b & 31);
    default:
        return -a;
    }
}

static uint32_t jump_distance(const struct sock_filter *op, uint32_t a, uint32_t b)
{
    switch (BPF_OP(op->code)) {
    case BPF_JEQ:
        return a == b ? op->jt : op->jf;
    case BPF_JGT:
        return a > b ? op->jt : op->jf;
    case BPF_JGE:
        return a >= b ? op->jt : op->jf;
    case BPF_JSET:
        return a & b ? op->jt : op->jf;
    default:
        return op->k;
    }
}

static uint32_t load(const struct sock_filter *op, const struct seccomp_data *call,
                     const uint32_t *memory)
{
    uint32_t value = op->k;
    if (BPF_MODE(op->code) == BPF_ABS && op->k <= sizeof *call - sizeof value)
        copy_bytes(&value, (const char *)call + op->k, sizeof value);
    else if (BPF_MODE(op->code) == BPF_MEM)
        value = memory[op->k % BPF_MEMWORDS];
    else if (BPF_MODE(op->code) == BPF_LEN)
        value = sizeof *call;
    return value;
}

uint32_t bpf_run(const struct sock_filter *code, unsigned length, const struct seccomp_data *call)
{
    uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = {0};
    for (uint64_t at = 0; at < length; at++) {
        const struct sock_filter *op = &code[at];
        uint32_t operand = BPF_SRC(op->code) == BPF_X ? x : op->k;
        switch (BPF_CLASS(op->code)) {
        case BPF_LD:
            a = load(op, call, memory);
            break;
        case BPF_LDX:
            x = load(op, call, memory);
            break;
        case BPF_ST:
        case BPF_STX:
            memory[op->k % BPF_MEMWORDS] = BPF_CLASS(op->code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            a = calculate(BPF_OP(op->code), a, operand);
            break;
        case BPF_JMP:
            at += jump_distance(op, a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(op->code) == BPF_A ? a : op->k;
        default:
            a = x = BPF_MISCOP(op->code) == BPF_TAX ? a : x;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}
