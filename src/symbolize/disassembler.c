#include "symbolize/disassembler.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>

#define TEXT_OF(number) #number
#define SONAME(major) "libcapstone.so." TEXT_OF(major)

/* Loaded when it is needed: its tables would add milliseconds to every start of the worker. */
static struct {
    __typeof__(&cs_open) open;
    __typeof__(&cs_option) option;
    __typeof__(&cs_disasm) disasm;
    __typeof__(&cs_free) free;
    __typeof__(&cs_close) close;
} capstone;

static bool load_capstone(void)
{
    void *library = dlopen(SONAME(CS_API_MAJOR), RTLD_LAZY);
#define LOAD(name) (capstone.name = dlsym(library, "cs_" #name))
    return library && LOAD(open) && LOAD(option) && LOAD(disasm) && LOAD(free) && LOAD(close);
}

int disassemble(const struct machine_code *code, instruction_visitor *visit, void *data,
                struct error *error)
{
    if (!load_capstone())
        return fail(error, "--asm needs Capstone: %s", dlerror());
    bool is_arm = code->machine == EM_AARCH64;
    csh handle;
    if ((!is_arm && code->machine != EM_X86_64 && code->machine != EM_386) ||
        capstone.open(is_arm ? CS_ARCH_ARM64 : CS_ARCH_X86,
                      is_arm                    ? CS_MODE_ARM
                      : code->machine == EM_386 ? CS_MODE_32
                                                : CS_MODE_64,
                      &handle) != CS_ERR_OK)
        return fail(error, "wick cannot disassemble the code of this processor");
    capstone.option(handle, CS_OPT_SYNTAX, is_arm ? CS_OPT_SYNTAX_DEFAULT : CS_OPT_SYNTAX_ATT);
    for (size_t offset = 0, size; offset < code->size; offset += size) {
        cs_insn *instruction;
        char text[sizeof instruction->mnemonic + sizeof instruction->op_str + 1] = "(unknown)";
        size = is_arm ? 4 : 1;
        if (capstone.disasm(handle, code->bytes + offset, code->size - offset,
                            code->elf_address + offset, 1, &instruction)) {
            snprintf(text, sizeof text, *instruction->op_str ? "%-7s %s" : "%s%s",
                     instruction->mnemonic, instruction->op_str);
            size = instruction->size;
            capstone.free(instruction, 1);
        }
        visit(data, code->elf_address + offset, size, text);
    }
    capstone.close(&handle);
    return 0;
}
