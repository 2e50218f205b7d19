// OutputQueue with two 2-bit lanes, under any producer that keeps its side of the credit scheme and any sink.
// The includer defines DEPTH, SLACK, SKEW (0 or 1), LAG, and the probes of the queue's registers.
module proof (input clk, rst, reserve, write, ready, input [4:0] beat);
    wire space, valid;
    wire [4:0] payload;
    dut dut (.clk, .rst, .reserve, .write, .beat, .space, .out__ready(ready), .out__valid(valid), .out__payload(payload));
    `include "probes.svh"

    localparam A = $clog2(DEPTH), W = A + 3;

    // Beats are numbered as they are reserved, written, wholly written, fetched from the RAM and delivered.
    reg [W-1:0] reserved = 0, written = 0, delivered = 0, late = 0;
    reg wrote = 0, stalled = 0;
    reg [1:0] starved = 0;
    reg [4:0] offered;
    wire [W-1:0] landed = written - (SKEW && wrote), fetched = delivered + reading[0] + reading[1];
    wire [W-1:0] owed = reserved - written, unread = written - fetched, inside_ = landed - delivered;
    always @(posedge clk) begin
        reserved <= rst ? 0 : reserved + reserve;
        written <= rst ? 0 : written + write;
        delivered <= rst ? 0 : delivered + (valid && ready);
        late <= rst || space ? 0 : late + reserve;
        wrote <= !rst && write;
        stalled <= !rst && valid && !ready;
        starved <= rst || valid || inside_ == 0 ? 0 : starved + 1;
        offered <= payload;
    end

    // The first cycle is a reset, from any state.
    reg started = 0;
    always @(posedge clk) started <= 1;
    always @* assume (started || rst);

    // The solver chooses one beat and its value, so what holds for that beat holds for all.
    (* anyconst *) reg [W-1:0] chosen;
    (* anyconst *) reg [4:0] value;
    wire [W-1:0] place = chosen - fetched;
    wire at_port = reading[0] && chosen == fetched - 1'b1, at_output = valid && chosen == delivered;
    reg [LAG:0] was_at_port = 0, was_at_output = 0, was_stalled = 0;
    wire [LAG+1:0] port_history = {was_at_port, at_port}, output_history = {was_at_output, at_output};
    wire [LAG+1:0] stall_history = {was_stalled, stalled};
    always @(posedge clk) begin
        was_at_port <= started ? port_history : 0;
        was_at_output <= started ? output_history : 0;
        was_stalled <= stall_history;
    end

    always @* if (started) begin
        if (!space) assume (late + reserve <= SLACK);
        if (write) assume (owed != 0 || reserve);
        if (write && written == chosen) assume ({beat[4], beat[1:0]} == {value[4], value[1:0]});
        if (SKEW ? wrote && landed == chosen : write && written == chosen) assume (beat[3:2] == value[3:2]);

        never_overflows: assert (unread + write <= DEPTH);
        holds_its_beat: assert (!stalled || valid && payload[4] == offered[4]);
        holds_its_data: assert (!stall_history[LAG] || payload[3:0] == offered[3:0]);
        invents_nothing: assert (!valid || inside_ != 0);
        keeps_order: assert (!at_output || payload[4] == value[4]);
        keeps_data: assert (!output_history[LAG] || payload[3:0] == value[3:0]);
        delivers: assert (starved <= 2);
    end

`ifdef INVARIANTS
    // What induction needs to know of the inside.
    wire [W-1:0] in_ram = landed - fetched;
    wire signed [W+1:0] credit = credits + 1, lent = owed + unread + freed_d1;
    always @* if (started) begin
        assert (head == written[A-1:0] && tail == fetched[A-1:0]);
        assert (owed <= DEPTH && unread <= DEPTH && in_ram <= unread && late <= SLACK);
        assert (stored + 1 == $signed({1'b0, in_ram}));
        assert (credit == DEPTH - SLACK - lent && credit + $signed({1'b0, late}) >= 0);
        if (place < unread) assert (flags_and_lane0[chosen[A-1:0]] == {value[4], value[1:0]});
        if (place < in_ram) assert (lane1[chosen[A-1:0]] == value[3:2]);
        if (at_port) assert (port_flags_and_lane0 == {value[4], value[1:0]});
        if (port_history[LAG]) assert (port_lane1 == value[3:2]);
        if (at_output) assert (word_lane0 == value[1:0]);
    end
`endif
endmodule
