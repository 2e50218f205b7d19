// Simulation models of ECP5 blocks, for the modes that Systolith uses. Any other mode stops the simulation.

module MULT18X18D (
    input A0, A1, A2, A3, A4, A5, A6, A7, A8, A9, A10, A11, A12, A13, A14, A15, A16, A17,
    input B0, B1, B2, B3, B4, B5, B6, B7, B8, B9, B10, B11, B12, B13, B14, B15, B16, B17,
    input SIGNEDA, SIGNEDB, SOURCEA, SOURCEB, CLK0, CE0, RST0,
    output P0, P1, P2, P3, P4, P5, P6, P7, P8, P9, P10, P11, P12, P13, P14, P15, P16, P17, P18, P19, P20, P21, P22,
        P23, P24, P25, P26, P27, P28, P29, P30, P31, P32, P33, P34, P35
);
    parameter REG_INPUTA_CLK = "NONE", REG_INPUTB_CLK = "NONE", REG_OUTPUT_CLK = "NONE";
    initial if (REG_INPUTA_CLK != "CLK0" || REG_INPUTB_CLK != "CLK0" || REG_OUTPUT_CLK != "CLK0")
        $fatal(1, "MULT18X18D: only input and output registers on CLK0 are modelled");

    wire [17:0] a_pins = {A17, A16, A15, A14, A13, A12, A11, A10, A9, A8, A7, A6, A5, A4, A3, A2, A1, A0};
    wire [17:0] b_pins = {B17, B16, B15, B14, B13, B12, B11, B10, B9, B8, B7, B6, B5, B4, B3, B2, B1, B0};
    reg signed [18:0] a = 0, b = 0;
    reg signed [35:0] p = 0;
    always @(posedge CLK0)
        if (RST0) begin
            a <= 0;
            b <= 0;
            p <= 0;
        end else if (CE0) begin
            // A high SOURCE selects the shift chain, which is not connected.
            a <= SOURCEA ? 19'bx : {SIGNEDA & a_pins[17], a_pins};
            b <= SOURCEB ? 19'bx : {SIGNEDB & b_pins[17], b_pins};
            p <= a * b;
        end
    assign {P35, P34, P33, P32, P31, P30, P29, P28, P27, P26, P25, P24, P23, P22, P21, P20, P19, P18, P17, P16, P15,
        P14, P13, P12, P11, P10, P9, P8, P7, P6, P5, P4, P3, P2, P1, P0} = p;
endmodule

// Port A writes and port B reads, on one clock, through the output register.
module DP16KD (
    input DIA0, DIA1, DIA2, DIA3, DIA4, DIA5, DIA6, DIA7, DIA8, DIA9, DIA10, DIA11, DIA12, DIA13, DIA14, DIA15, DIA16,
        DIA17,
    input DIB0, DIB1, DIB2, DIB3, DIB4, DIB5, DIB6, DIB7, DIB8, DIB9, DIB10, DIB11, DIB12, DIB13, DIB14, DIB15, DIB16,
        DIB17,
    input ADA0, ADA1, ADA2, ADA3, ADA4, ADA5, ADA6, ADA7, ADA8, ADA9, ADA10, ADA11, ADA12, ADA13,
    input ADB0, ADB1, ADB2, ADB3, ADB4, ADB5, ADB6, ADB7, ADB8, ADB9, ADB10, ADB11, ADB12, ADB13,
    input CLKA, CEA, OCEA, WEA, RSTA, CLKB, CEB, OCEB, WEB, RSTB,
    output DOA0, DOA1, DOA2, DOA3, DOA4, DOA5, DOA6, DOA7, DOA8, DOA9, DOA10, DOA11, DOA12, DOA13, DOA14, DOA15,
        DOA16, DOA17,
    output DOB0, DOB1, DOB2, DOB3, DOB4, DOB5, DOB6, DOB7, DOB8, DOB9, DOB10, DOB11, DOB12, DOB13, DOB14, DOB15,
        DOB16, DOB17
);
    parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, REGMODE_A = "NOREG", REGMODE_B = "NOREG";
    parameter [319:0] INITVAL_00=0, INITVAL_01=0, INITVAL_02=0, INITVAL_03=0, INITVAL_04=0, INITVAL_05=0,
        INITVAL_06=0, INITVAL_07=0, INITVAL_08=0, INITVAL_09=0, INITVAL_0A=0, INITVAL_0B=0, INITVAL_0C=0,
        INITVAL_0D=0, INITVAL_0E=0, INITVAL_0F=0, INITVAL_10=0, INITVAL_11=0, INITVAL_12=0, INITVAL_13=0,
        INITVAL_14=0, INITVAL_15=0, INITVAL_16=0, INITVAL_17=0, INITVAL_18=0, INITVAL_19=0, INITVAL_1A=0,
        INITVAL_1B=0, INITVAL_1C=0, INITVAL_1D=0, INITVAL_1E=0, INITVAL_1F=0, INITVAL_20=0, INITVAL_21=0,
        INITVAL_22=0, INITVAL_23=0, INITVAL_24=0, INITVAL_25=0, INITVAL_26=0, INITVAL_27=0, INITVAL_28=0,
        INITVAL_29=0, INITVAL_2A=0, INITVAL_2B=0, INITVAL_2C=0, INITVAL_2D=0, INITVAL_2E=0, INITVAL_2F=0,
        INITVAL_30=0, INITVAL_31=0, INITVAL_32=0, INITVAL_33=0, INITVAL_34=0, INITVAL_35=0, INITVAL_36=0,
        INITVAL_37=0, INITVAL_38=0, INITVAL_39=0, INITVAL_3A=0, INITVAL_3B=0, INITVAL_3C=0, INITVAL_3D=0,
        INITVAL_3E=0, INITVAL_3F=0;
    localparam [64*320-1:0] INIT = {INITVAL_3F, INITVAL_3E, INITVAL_3D, INITVAL_3C, INITVAL_3B, INITVAL_3A,
        INITVAL_39, INITVAL_38, INITVAL_37, INITVAL_36, INITVAL_35, INITVAL_34, INITVAL_33, INITVAL_32, INITVAL_31,
        INITVAL_30, INITVAL_2F, INITVAL_2E, INITVAL_2D, INITVAL_2C, INITVAL_2B, INITVAL_2A, INITVAL_29, INITVAL_28,
        INITVAL_27, INITVAL_26, INITVAL_25, INITVAL_24, INITVAL_23, INITVAL_22, INITVAL_21, INITVAL_20, INITVAL_1F,
        INITVAL_1E, INITVAL_1D, INITVAL_1C, INITVAL_1B, INITVAL_1A, INITVAL_19, INITVAL_18, INITVAL_17, INITVAL_16,
        INITVAL_15, INITVAL_14, INITVAL_13, INITVAL_12, INITVAL_11, INITVAL_10, INITVAL_0F, INITVAL_0E, INITVAL_0D,
        INITVAL_0C, INITVAL_0B, INITVAL_0A, INITVAL_09, INITVAL_08, INITVAL_07, INITVAL_06, INITVAL_05, INITVAL_04,
        INITVAL_03, INITVAL_02, INITVAL_01, INITVAL_00};
    localparam WIDTH = DATA_WIDTH_A;
    localparam LOW = WIDTH == 36 ? 5 : WIDTH == 18 ? 4 : WIDTH == 9 ? 3 : WIDTH == 4 ? 2 : WIDTH - 1;
    localparam BYTES = WIDTH >= 18 ? WIDTH / 9 : 0;
    initial if (DATA_WIDTH_B != WIDTH || REGMODE_A != "OUTREG" || REGMODE_B != "OUTREG")
        $fatal(1, "DP16KD: only equal widths with output registers are modelled");

    // The array is rows of 18 bits, 20 apart in INIT. Modes narrower than 9 bits skip every ninth bit.
    reg [WIDTH-1:0] words [0:(16384 >> LOW) - 1];
    reg [64*320-1:0] rows;
    integer word, position;
    initial begin
        rows = INIT;
        for (word = 0; word < 16384 >> LOW; word = word + 1) begin
            position = WIDTH < 9 ? word * WIDTH + word * WIDTH / 8 : word * WIDTH;
            position = position / 18 * 20 + position % 18;
            words[word] = WIDTH == 36 ? {rows[position + 20 +: 18], rows[position +: 18]} : rows[position +: WIDTH];
        end
    end

    wire [35:0] data = {DIB17, DIB16, DIB15, DIB14, DIB13, DIB12, DIB11, DIB10, DIB9, DIB8, DIB7, DIB6, DIB5, DIB4,
        DIB3, DIB2, DIB1, DIB0, DIA17, DIA16, DIA15, DIA14, DIA13, DIA12, DIA11, DIA10, DIA9, DIA8, DIA7, DIA6, DIA5,
        DIA4, DIA3, DIA2, DIA1, DIA0};
    wire [13:0] write_pins = {ADA13, ADA12, ADA11, ADA10, ADA9, ADA8, ADA7, ADA6, ADA5, ADA4, ADA3, ADA2, ADA1, ADA0};
    wire [13:0] read_pins = {ADB13, ADB12, ADB11, ADB10, ADB9, ADB8, ADB7, ADB6, ADB5, ADB4, ADB3, ADB2, ADB1, ADB0};
    wire whole_word = &(write_pins[3:0] | 4'b1111 << BYTES);
    wire write = CEA & WEA, collision = write & write_pins[13:LOW] == read_pins[13:LOW];
    reg [35:0] latched = 0;
    reg [17:0] out_a = 0, out_b = 0;
    always @(posedge CLKA) if (write) words[write_pins[13:LOW]] <= whole_word ? data[WIDTH-1:0] : {WIDTH{1'bx}};
    always @(posedge CLKB) begin
        if (CEB) latched <= collision | WEB | RSTA | RSTB ? 36'bx : words[read_pins[13:LOW]];
        if (OCEA) out_a <= WIDTH == 36 ? latched[17:0] : 18'bx;
        if (OCEB) out_b <= WIDTH == 36 ? latched[35:18] : latched[17:0];
    end
    assign {DOA17, DOA16, DOA15, DOA14, DOA13, DOA12, DOA11, DOA10, DOA9, DOA8, DOA7, DOA6, DOA5, DOA4, DOA3, DOA2,
        DOA1, DOA0} = out_a;
    assign {DOB17, DOB16, DOB15, DOB14, DOB13, DOB12, DOB11, DOB10, DOB9, DOB8, DOB7, DOB6, DOB5, DOB4, DOB3, DOB2,
        DOB1, DOB0} = out_b;
endmodule
