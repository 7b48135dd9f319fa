// A register slice: one transfer a clock, with every output straight from a register.
// `in_valid` may fall without a transfer.
module sluice_skid #(
    parameter WIDTH = 8
) (
    input  wire             aclk,
    input  wire             aresetn,
    input  wire [WIDTH-1:0] in_data,
    input  wire             in_valid,
    output reg              in_ready,
    output reg  [WIDTH-1:0] out_data,
    output reg              out_valid,
    input  wire             out_ready
);
    reg [WIDTH-1:0] spare;  // holds a word while in_ready is 0
    wire advance = !out_valid || out_ready;
    wire offered = !in_ready || in_valid;

    always @(posedge aclk) begin
        if (in_ready) spare <= in_data;
        if (advance) out_data <= in_ready ? in_data : spare;
        out_valid <= !advance || offered;
        in_ready <= advance || !offered;
        if (!aresetn) begin
            out_valid <= 1'b0;
            in_ready <= 1'b1;
        end
    end
endmodule
