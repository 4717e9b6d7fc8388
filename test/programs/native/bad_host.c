/* A host that writes to its own ring what the library never would.
 *
 *   bad_host garbage SEED                  fills it with random records, then random bytes
 *   bad_host claim FILE BUILD_ID ADDRESS   sends a sample from a file that it has not loaded */
#include "../../hosts/common.h"
#include "insider.h"
#include "wire/elf_identity.h"

DEFINE_HOT(hot_bad_host)

static void scribble(struct ring ring, unsigned seed)
{
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 200; i++) {
            size_t size = 16 + rand_r(&seed) % 300;
            struct reservation reservation = ring_reserve(&ring, size);
            unsigned char *bytes = reservation.bytes;
            for (size_t j = 0; bytes && j < size; j++)
                bytes[j] = rand_r(&seed) % 3 ? 0 : rand_r(&seed);
            if (bytes) {
                /* No request to write: this host has the right to make one. */
                *(struct record *)bytes = (struct record){
                    size, rand_r(&seed) % RECORD_WRITE, rand_r(&seed) % 32, 1 + i % 3, {0}};
                ring_commit(reservation);
            }
        }
        hot_bad_host(3 * MS);
    }
    usleep(100 * MS);
    for (size_t i = 0; i < ring_bytes(ring.cell_count); i++)
        ((unsigned char *)ring.control)[i] = rand_r(&seed);
    hot_bad_host(50 * MS);
}

static void send_record(const struct ring *ring, const struct record *record)
{
    struct reservation reservation = ring_reserve(ring, record->size);
    memcpy(reservation.bytes, record, record->size);
    ring_commit(reservation);
}

static void claim_module(struct ring ring, const char *path, const char *build_id, uint64_t address)
{
    size_t size = sizeof(struct module_record) + strlen(path) + 1;
    struct module_record *module = calloc(1, size);
    module->header = (struct record){size, RECORD_MODULE, 0, 999, {0}};
    module->build_id_size = strlen(build_id);
    memcpy(module->build_id, build_id, module->build_id_size);
    module->fingerprint = elf_fingerprint(build_id, module->build_id_size);
    strcpy(module->path, path);
    send_record(&ring, &module->header);
    free(module);

    size = sizeof(struct sample_record) + sizeof(uint64_t);
    struct sample_record *sample = calloc(1, size);
    sample->header = (struct record){size, RECORD_SAMPLE, SAMPLE_EXACT, 1, {0}};
    sample->weight_ns = 50000000;
    sample->frame_count = 1;
    sample->frames[0] = word_of_module(999, address);
    send_record(&ring, &sample->header);
    free(sample);
    hot_bad_host(50 * MS);
}

int main(int argc, char **argv)
{
    if (argc == 3)
        scribble(find_own_ring(), strtol(argv[2], NULL, 10));
    else if (argc == 5)
        claim_module(find_own_ring(), argv[2], argv[3], strtoull(argv[4], NULL, 16));
    return ok();
}
