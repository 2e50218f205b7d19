// Simulation models of Gowin multipliers, for the mode that Systolith uses. Any other mode stops the simulation.

module gowin_multiplier #(parameter BITS = 9, REGISTERED = 0) (
    input clock, enable, reset, a_signed, b_signed,
    input [BITS-1:0] a_pins, b_pins,
    output reg signed [2*BITS-1:0] product = 0
);
    initial if (!REGISTERED) $fatal(1, "Gowin multiplier: only input and output registers together are modelled");

    reg signed [BITS:0] a = 0, b = 0;
    always @(posedge clock)
        if (reset) begin
            a <= 0;
            b <= 0;
            product <= 0;
        end else if (enable) begin
            a <= {a_signed & a_pins[BITS-1], a_pins};
            b <= {b_signed & b_pins[BITS-1], b_pins};
            product <= a * b;
        end
endmodule

module MULT9X9 (
    input [8:0] A, B, SIA, SIB,
    input ASIGN, BSIGN, ASEL, BSEL, CE, CLK, RESET,
    output [17:0] DOUT
);
    parameter AREG = 1'b0, BREG = 1'b0, OUT_REG = 1'b0;
    gowin_multiplier #(9, AREG & BREG & OUT_REG) block (CLK, CE, RESET, ASIGN, BSIGN, ASEL ? SIA : A, BSEL ? SIB : B, DOUT);
endmodule

module MULT18X18 (
    input [17:0] A, B, SIA, SIB,
    input ASIGN, BSIGN, ASEL, BSEL, CE, CLK, RESET,
    output [35:0] DOUT
);
    parameter AREG = 1'b0, BREG = 1'b0, OUT_REG = 1'b0;
    gowin_multiplier #(18, AREG & BREG & OUT_REG) block (CLK, CE, RESET, ASIGN, BSIGN, ASEL ? SIA : A, BSEL ? SIB : B, DOUT);
endmodule
