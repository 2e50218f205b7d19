// A Yosys techmap for iCE40 cells that have one net on both operands, as an adder's carry-in or sign bits may.
// nextpnr's router can loop for ever on such a cell, taking each of its two arcs up to make room for the other.

module SB_CARRY (output CO, input I0, I1, CI);
    parameter _TECHMAP_CONNMAP_I0_ = 0, _TECHMAP_CONNMAP_I1_ = 0, _TECHMAP_CONSTMSK_I0_ = 0;
    wire _TECHMAP_FAIL_ = _TECHMAP_CONNMAP_I0_ != _TECHMAP_CONNMAP_I1_ || _TECHMAP_CONSTMSK_I0_;
    assign CO = I0;
endmodule

module SB_LUT4 (output O, input I0, I1, I2, I3);
    parameter [15:0] LUT_INIT = 0;
    parameter _TECHMAP_CONNMAP_I1_ = 0, _TECHMAP_CONNMAP_I2_ = 0, _TECHMAP_CONSTMSK_I1_ = 0;
    wire _TECHMAP_FAIL_ = _TECHMAP_CONNMAP_I1_ != _TECHMAP_CONNMAP_I2_ || _TECHMAP_CONSTMSK_I1_;
    localparam [15:0] FOLDED = {{2{LUT_INIT[15:14], LUT_INIT[9:8]}}, {2{LUT_INIT[7:6], LUT_INIT[1:0]}}};
    SB_LUT4 #(.LUT_INIT(FOLDED)) _TECHMAP_REPLACE_ (.O(O), .I0(I0), .I1(I1), .I2(1'b0), .I3(I3));
endmodule
