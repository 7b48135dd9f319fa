// Whatever came before, a beat with `in_first` leaves as the first of a frame, and so is neither lost nor repeated
// there. The solver may mark any one. Frames are two rows of two beats.
module framer_proof (
    input wire aclk,
    input wire aresetn,
    input wire in_first,
    input wire in_last,
    input wire in_valid,
    input wire out_ready,
    input wire marks
);
    wire in_ready, out_data, out_valid, error;
    reg was_reset = 1'b0;
    reg is_inside, was_marked, is_clean;
    reg [1:0] place, sent;
    wire enters = in_valid && in_ready, leaves = out_valid && out_ready;
    wire in_data = marks && in_first && !was_marked;
    sluice_framer #(.WIDTH(1)) framer (.ends_row(place[0]), .ends_frame(place == 2'd3), .*);

    always @(posedge aclk) begin
        place <= place + leaves;
        sent <= sent + enters;
        if (leaves && place == 2'd0) is_inside <= 1'b0;
        if (enters && in_data) {is_inside, was_marked} <= 2'b11;
        if (enters && (in_first != (sent == 2'd0) || in_last != sent[0])) is_clean <= 1'b0;
        if (!aresetn) {was_reset, is_clean, is_inside, was_marked, place, sent} <= 8'hc0;
    end

    always @* if (was_reset) begin
        if (is_inside) assert (out_valid && out_data);
        if (out_valid && place == 2'd0) assert (out_data == is_inside);
        if (is_clean) assert (!error && (in_ready || !out_ready));
    end
endmodule
