// An input stream's register, which lets only whole frames through. It drops beats before a frame's start and past a
// row's end. It fills a short row by repeating its last beat, and a short frame by repeating the next one's first.
module sluice_framer #(
    parameter WIDTH = 8,
    parameter PACKET = 0  // 1: `in_last` ends a frame, and `in_first` means nothing
) (
    input  wire             aclk,
    input  wire             aresetn,
    input  wire [WIDTH-1:0] in_data,
    input  wire             in_first,
    input  wire             in_last,
    input  wire             in_valid,
    output wire             in_ready,
    output reg  [WIDTH-1:0] out_data,
    output wire             out_valid,
    input  wire             out_ready,
    input  wire             ends_row,  // where the beat that goes out should stand
    input  wire             ends_frame,
    output reg              error  // one clock for each damaged frame
);
    reg full, first, last;
    reg between;   // the next beat to go out begins a frame
    reg skipping;  // the row is over, and its last beat has yet to come
    reg reported;

    wire should_end = PACKET != 0 ? ends_frame : ends_row;
    wire is_stray = !first && (skipping || (between && PACKET == 0));
    wire is_early = first && !between;
    wire drops = full && is_stray;
    wire gives = out_valid && out_ready;
    wire repeats = is_early || (last && !should_end);
    wire is_wrong = drops || (gives && (is_early || last != should_end));
    wire is_known = reported && !(gives && between);
    assign out_valid = full && !is_stray;
    assign in_ready = !full || is_stray || (out_ready && !repeats);

    always @(posedge aclk) begin
        if (in_ready) {out_data, last, full} <= {in_data, in_last, in_valid};
        first <= PACKET == 0 && (in_ready ? in_first : first && !(out_ready && between));
        if (gives) between <= ends_frame;
        skipping <= gives ? should_end && !last && !is_early : skipping && !(drops && last);
        reported <= is_wrong || is_known;
        error <= is_wrong && !is_known;
        if (!aresetn) {full, between, skipping, reported, error} <= 5'b01000;
    end
endmodule
