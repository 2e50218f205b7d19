// The parts for commands, as the AXI master joins them: a slot, then a fork into a buffer and a second sink.
// The includer defines DEPTH, and the probes of the parts' registers.
module proof (input clk, rst, in_valid, out_ready, side_ready, input [2:0] in_payload);
    wire in_ready, out_valid, side_valid, held_valid, held_ready;
    wire [2:0] out_payload, held_payload;
    wire [$clog2(DEPTH+1)-1:0] level;
    dut dut (.*);
    `include "probes.svh"

    localparam W = $clog2(DEPTH) + 2;

    reg [W-1:0] taken = 0, forked = 0, delivered = 0;
    reg slot_stalled = 0, buffer_stalled = 0, side_stalled = 0;
    reg [2:0] slot_offered, buffer_offered;
    wire [W-1:0] buffered = forked - delivered, in_slot = taken - forked;
    always @(posedge clk) begin
        taken <= rst ? 0 : taken + (in_valid && in_ready);
        forked <= rst ? 0 : forked + (held_valid && held_ready);
        delivered <= rst ? 0 : delivered + (out_valid && out_ready);
        slot_stalled <= !rst && held_valid && !held_ready;
        buffer_stalled <= !rst && out_valid && !out_ready;
        side_stalled <= !rst && side_valid && !side_ready;
        slot_offered <= held_payload;
        buffer_offered <= out_payload;
    end

    // The first cycle is a reset, from any state.
    reg started = 0;
    always @(posedge clk) started <= 1;
    always @* assume (started || rst);

    // The solver chooses one beat and its value, so what holds for that beat holds for all.
    (* anyconst *) reg [W-1:0] chosen;
    (* anyconst *) reg [2:0] value;

    always @* if (started) begin
        if (in_valid && in_ready && taken == chosen) assume (in_payload == value);

        slot_holds_its_beat: assert (!slot_stalled || held_valid && held_payload == slot_offered);
        slot_loses_nothing: assert (in_slot == held_valid);
        slot_keeps_data: assert (!(held_valid && forked == chosen) || held_payload == value);
        fork_holds_its_beat: assert (!side_stalled || side_valid);
        fork_gives_each_once: assert ((side_valid && side_ready) == (held_valid && held_ready));
        buffer_holds_its_beat: assert (!buffer_stalled || out_valid && out_payload == buffer_offered);
        buffer_loses_nothing: assert (level == buffered);
        buffer_keeps_data: assert (!(out_valid && delivered == chosen) || out_payload == value);
    end

`ifdef INVARIANTS
    // What induction needs to know of the inside. The FIFO has a RAM of DEPTH - 1 words, and an output register.
    wire [W-1:0] place = chosen - delivered - out_valid;
    always @* if (started) begin
        assert (consume < DEPTH - 1 && inner_level < DEPTH && produce == (consume + inner_level) % (DEPTH - 1));
        assert (out_valid || inner_level <= 1);
        if (place < inner_level) assert (words[(consume + place) % (DEPTH - 1)] == value);
    end
`endif
endmodule
