// A value as software has written it, byte by byte.
module sluice_setting #(
    parameter WIDTH = 32
) (
    input  wire                   aclk,
    input  wire                   aresetn,
    input  wire [      WIDTH-1:0] reset_value,
    input  wire [      WIDTH-1:0] data,
    input  wire [(WIDTH+7)/8-1:0] strobes,
    output reg  [      WIDTH-1:0] value
);
    integer i;
    always @(posedge aclk) begin
        for (i = 0; i < WIDTH; i = i + 1) if (strobes[i/8]) value[i] <= data[i];
        if (!aresetn) value <= reset_value;
    end
endmodule
