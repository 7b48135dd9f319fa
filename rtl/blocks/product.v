// The product of two values that seldom change, modulo 2^WIDTH, a bit of `factor` a clock.
// It is right once they have been steady for 2 * (FACTOR_BITS + 1) clocks with `run` at 1.
module sluice_product #(
    parameter WIDTH = 32,
    parameter FACTOR_BITS = 12
) (
    input  wire                   aclk,
    input  wire                   run,
    input  wire [      WIDTH-1:0] value,
    input  wire [FACTOR_BITS-1:0] factor,
    output reg  [      WIDTH-1:0] product
);
    reg [FACTOR_BITS:0] bits;  // those still to come, highest first, and then a 1
    reg [WIDTH-1:0] sum;
    wire is_whole = bits[FACTOR_BITS-1:0] == {FACTOR_BITS{1'b0}};

    always @(posedge aclk) begin
        if (!run || is_whole) begin
            bits <= {factor, 1'b1};
            sum <= {WIDTH{1'b0}};
        end else begin
            bits <= bits << 1;
            sum <= (sum << 1) + (value & {WIDTH{bits[FACTOR_BITS]}});
        end
        if (run && is_whole) product <= sum;
    end
endmodule
