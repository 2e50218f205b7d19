// Sends random frames through `top`, whose sink often stalls. Each part must come back within 1 of what it was.
module bench;
    localparam POINTS = 8, SAMPLES = 50 * POINTS;

    reg clk = 0, rst = 1, out_ready = 0;
    reg [15:0] samples [0:SAMPLES-1];
    integer i, sent = 0, received = 0, wrong = 0;
    wire in_valid = !rst && sent < SAMPLES;
    wire in_ready, out_last, out_valid;
    wire [31:0] out_data;

    top top (
        .clk(clk), .rst(rst),
        .in_data(samples[sent]), .in_last(sent % POINTS == POINTS - 1), .in_valid(in_valid), .in_ready(in_ready),
        .out_data(out_data), .out_last(out_last), .out_valid(out_valid), .out_ready(out_ready)
    );

    function near(input signed [15:0] got, input signed [7:0] wanted);
        near = got - wanted >= -1 && got - wanted <= 1;
    endfunction

    wire [15:0] wanted = samples[received];
    wire right = near(out_data[15:0], wanted[7:0]) && near(out_data[31:16], wanted[15:8])
        && out_last == (received % POINTS == POINTS - 1);

    always #5 clk = !clk;
    always @(posedge clk) begin
        rst <= 0;
        out_ready <= $random;
        if (in_valid && in_ready) sent <= sent + 1;
        if (out_valid && out_ready) begin
            received <= received + 1;
            if (right !== 1) wrong <= wrong + 1;
        end
    end

    initial begin
        for (i = 0; i < SAMPLES; i = i + 1) samples[i] = $random;
        repeat (4 * SAMPLES) @(posedge clk);
        $display("%0d of %0d samples came back, %0d wrong", received, SAMPLES, wrong);
        $finish;
    end
endmodule
