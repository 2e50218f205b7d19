// Plays files of beats through any core: loop CYCLE_LIMIT BEATS_WANTED...
//
// Each stream has a file of its own name in the working folder. A record is the stream's wires in order, each in whole
// little-endian bytes, which is how Verilator stores them. An output record ends with its cycle, as 64 bits.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "Core.h"

struct Wire {
    void *value;
    size_t bytes;
};

struct Stream {
    const char *name;
    CData *valid, *ready;
    std::vector<Wire> wires;
    FILE *file = nullptr;
    int64_t wanted = 0;
    bool taken = false;
};

static void check(bool ok, const Stream &stream) {
    if (ok) return;
    perror(stream.name);
    exit(1);
}

static void offer_next(Stream &source) {
    bool whole = true;
    for (Wire &wire : source.wires) whole &= fread(wire.value, wire.bytes, 1, source.file) == 1;
    *source.valid = whole;
}

int main(int, char **argv) {
    VerilatedContext context;
    context.threads(1);
    Core core(&context);
    std::vector<Stream> sources, sinks;
#include "streams.inc"

    core.rst = 1;
    for (int level : {0, 1}) {
        core.clk = level;
        core.eval();
    }
    core.rst = 0;

    const int64_t limit = atoll(*++argv);
    int64_t outstanding = 0;
    for (Stream &source : sources) {
        check((source.file = fopen(source.name, "rb")), source);
        offer_next(source);
    }
    for (Stream &sink : sinks) {
        check((sink.file = fopen(sink.name, "wb")), sink);
        outstanding += sink.wanted = atoll(*++argv);
        *sink.ready = 1;
    }

    int64_t start = sources.empty() ? 0 : -1;
    for (int64_t cycle = 0; outstanding > 0 && cycle < limit; cycle++) {
        core.clk = 0;
        core.eval();
        for (Stream &source : sources) {
            source.taken = *source.valid && *source.ready;
            if (source.taken && start < 0) start = cycle;
        }
        for (Stream &sink : sinks) {
            if (!*sink.valid) continue;
            const int64_t stamp = cycle - start;
            for (Wire &wire : sink.wires) check(fwrite(wire.value, wire.bytes, 1, sink.file) == 1, sink);
            check(fwrite(&stamp, sizeof stamp, 1, sink.file) == 1, sink);
            outstanding -= sink.wanted-- > 0;
        }
        core.clk = 1;
        core.eval();
        for (Stream &source : sources)
            if (source.taken) offer_next(source);
    }
    for (Stream &sink : sinks) check(fclose(sink.file) == 0, sink);
    core.final();
}
