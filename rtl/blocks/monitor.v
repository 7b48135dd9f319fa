// Holds a frame to a budget of clocks. With W clocks of work and R clocks left, it gives the least level L for which
// W (32 - L) / 32 <= R, or 31 if there is none. It divides R by W a bit a clock, over and over.
module sluice_monitor #(
    parameter BITS = 20  // of the work, in whole clocks; at most 32
) (
    input  wire            aclk,
    input  wire [    31:0] budget,
    input  wire [    31:0] reserve,   // clocks that no level saves
    input  wire [BITS+7:0] whole,     // a frame's work at level 0, in 1/256 clocks
    input  wire [BITS+7:0] progress,  // the share of it that is done on this clock
    input  wire            running,
    input  wire            restart,   // a frame has ended, or the values above may have changed
    output reg             ready,     // `level` suits the start of a frame
    output reg  [     4:0] level
);
    localparam [2:0] RELOAD = 0, SAMPLE = 1, FIRST_BIT = 2, LAST_BIT = 7;

    reg [32:0] clocks;  // the top bit of each says that it has run out
    reg [BITS+8:0] work;
    always @(posedge aclk) begin
        if (!running) clocks <= {1'b0, budget} - {1'b0, reserve};
        else if (!clocks[32]) clocks <= clocks - 33'd1;
        if (!running) work <= {1'b0, whole};
        else if (!work[BITS+8]) work <= work - {1'b0, progress};
    end

    reg [2:0] step;
    reg [BITS-1:0] divisor;
    reg [BITS:0] remainder;
    reg [3:0] quotient;
    reg is_late, is_ample;
    wire [BITS+1:0] difference = {1'b0, remainder} - {2'b00, divisor};
    wire fits = !difference[BITS+1];
    wire [4:0] share = {quotient, fits};  // of 32: the most that can be exact

    always @(posedge aclk) begin
        step <= restart ? RELOAD : step == LAST_BIT ? SAMPLE : step + 3'd1;
        quotient <= share[3:0];
        remainder <= {fits ? difference[BITS-1:0] : remainder[BITS-1:0], 1'b0};
        if (step == SAMPLE) begin
            divisor <= work[BITS+7:8];
            remainder <= {1'b0, clocks[BITS-1:0]};
            is_late <= clocks[32];
            is_ample <= work[BITS+8] || clocks >> BITS != 33'd0;
        end
        if (step == FIRST_BIT && fits) is_ample <= 1'b1;
        if (step == LAST_BIT) level <= is_late ? 5'd31 : is_ample ? 5'd0 : share == 5'd0 ? 5'd31 : -share;
        ready <= !restart && (ready || step == LAST_BIT);
    end

    wire unused = difference[BITS];
endmodule
