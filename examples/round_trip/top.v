// Two exported cores in one design: an FFT, and the inverse FFT that undoes it. docs/integration.md makes them.
module top (
    input clk,
    input rst,

    input  [15:0] in_data,  // an int8 real part, and above it the imaginary part
    input         in_last,
    input         in_valid,
    output        in_ready,

    output [31:0] out_data,  // the same, each part sign-extended to 16 bits
    output        out_last,
    output        out_valid,
    input         out_ready
);
    wire [31:0] bin_data;
    wire bin_last, bin_valid, bin_ready;

    forward forward (
        .clk(clk), .rst(rst),
        .s_axis_tdata(in_data), .s_axis_tlast(in_last), .s_axis_tvalid(in_valid), .s_axis_tready(in_ready),
        .m_axis_tdata(bin_data), .m_axis_tlast(bin_last), .m_axis_tvalid(bin_valid), .m_axis_tready(bin_ready),
        .m_axis_tuser()
    );

    inverse inverse (
        .clk(clk), .rst(rst),
        .s_axis_tdata(bin_data), .s_axis_tlast(bin_last), .s_axis_tvalid(bin_valid), .s_axis_tready(bin_ready),
        .m_axis_tdata(out_data), .m_axis_tlast(out_last), .m_axis_tvalid(out_valid), .m_axis_tready(out_ready),
        .m_axis_tuser()
    );
endmodule
