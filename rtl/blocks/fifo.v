// A FIFO of DEPTH words in RAM, at least 2, and one more in the RAM's output register. It takes and gives a word
// a clock, and a word can leave two clocks after it came. `in_valid` may fall without a transfer.
module sluice_fifo #(
    parameter WIDTH = 8,
    parameter DEPTH = 4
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
    localparam BITS = $clog2(DEPTH);
    localparam [31:0] LAST = DEPTH - 1;
    localparam [BITS-1:0] ONE = 1;

    function [BITS-1:0] following(input [BITS-1:0] address);
        following = DEPTH != 1 << BITS && address == LAST[BITS-1:0] ? {BITS{1'b0}} : address + ONE;
    endfunction

    // No word is read on the clock on which it is written.
    (* no_rw_check *) reg [WIDTH-1:0] words[0:DEPTH-1];
    reg [BITS-1:0] head, tail;
    reg stocked;  // the RAM holds a word
    wire push = in_valid && in_ready;
    wire advance = !out_valid || out_ready;
    wire pop = stocked && advance;

    always @(posedge aclk) begin
        if (push) words[tail] <= in_data;
        if (pop) out_data <= words[head];
    end

    always @(posedge aclk) begin
        if (push) tail <= following(tail);
        if (pop) head <= following(head);
        in_ready <= pop || (in_ready && !(push && following(tail) == head));
        stocked <= push || (stocked && !(pop && following(head) == tail));
        out_valid <= stocked || !advance;
        if (!aresetn) begin
            head <= {BITS{1'b0}};
            tail <= {BITS{1'b0}};
            in_ready <= 1'b1;
            stocked <= 1'b0;
            out_valid <= 1'b0;
        end
    end
endmodule
