// What a FIFO and the skid buffer promise, as assertions for Yosys. The solver may mark any one word as it enters;
// that word must leave, unchanged, after exactly the words that were ahead of it.
module queue_proof #(
    parameter DEPTH = 0  // 0 for the skid buffer
) (
    input wire       aclk,
    input wire       aresetn,
    input wire [1:0] in_data,
    input wire       in_valid,
    input wire       out_ready,
    input wire       marks
);
    localparam CAPACITY = DEPTH == 0 ? 2 : DEPTH + 1;
    wire [1:0] out_data;
    wire in_ready, out_valid;
    generate
        if (DEPTH == 0) sluice_skid #(.WIDTH(2)) queue (.*);
        else sluice_fifo #(.WIDTH(2), .DEPTH(DEPTH)) queue (.*);
    endgenerate

    reg was_reset = 1'b0;
    reg is_marked, was_stalled, had_words;
    reg [3:0] count, ahead;
    reg [1:0] marked;
    wire enters = in_valid && in_ready, leaves = out_valid && out_ready;

    always @(posedge aclk) begin
        count <= count + enters - leaves;
        had_words <= count > leaves;
        was_stalled <= out_valid && !out_ready;
        if (is_marked && leaves) {is_marked, ahead} <= {ahead != 0, ahead - 4'd1};
        if (!is_marked && marks && enters) {is_marked, marked, ahead} <= {1'b1, in_data, count - leaves};
        if (!aresetn) {was_reset, count, is_marked, was_stalled, had_words} <= 8'h80;
    end

    always @* begin
        if (was_reset) begin
            assert (count <= CAPACITY);
            if (count == 0) assert (!out_valid);
            if (was_stalled || had_words) assert (out_valid);
            if (count < (DEPTH == 0 ? 2 : DEPTH)) assert (in_ready);
            if (is_marked && ahead == 0 && out_valid) assert (out_data == marked);
        end
    end
endmodule
