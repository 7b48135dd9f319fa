// Cuts the bus words of a row into beats of any size, at any alignment. Both are counted in units: an element, or
// half of one that is wider than the bus. A beat leaves when the newest word holds its last unit, and takes its
// other units from the words before.
module sluice_unpack #(
    parameter UNIT_BITS = 8,
    parameter WORD_UNITS = 16,  // a power of 2
    parameter BEAT_UNITS = 3,
    parameter PLACE_BITS = $clog2(WORD_UNITS + BEAT_UNITS)
) (
    input  wire                            aclk,
    input  wire                            aresetn,
    input  wire [WORD_UNITS*UNIT_BITS-1:0] word_data,
    input  wire [          PLACE_BITS-1:0] word_beat_end,  // in a row's first word: the place of the first beat's last unit
    input  wire [          PLACE_BITS-1:0] word_row_end,   // in a row's last word: the place of the row's last unit
    input  wire                            word_last,
    input  wire                            word_valid,
    output wire                            word_ready,
    output wire [BEAT_UNITS*UNIT_BITS-1:0] beat_data,
    output wire                            beat_valid,
    input  wire                            beat_ready,
    output reg                             busy
);
    localparam WORD_BITS = WORD_UNITS * UNIT_BITS, BEAT_BITS = BEAT_UNITS * UNIT_BITS;
    localparam WINDOW_BITS = WORD_BITS + BEAT_BITS - UNIT_BITS;
    localparam [31:0] WORD = WORD_UNITS, BEAT = BEAT_UNITS;

    reg  [WINDOW_BITS-1:0] window;  // the newest word, above the units that came before it
    wire [WINDOW_BITS-1:0] next_window;
    generate
        if (BEAT_UNITS > 1) begin : with_history
            assign next_window = {word_data, window[WINDOW_BITS-1:WORD_BITS]};
        end else begin : without_history
            assign next_window = word_data;
        end
    endgenerate

    reg [PLACE_BITS-1:0] beat_end, row_end;
    reg is_last;  // the newest word is its row's last, or there is none and the next starts a row

    reg [WINDOW_BITS-1:0] shifted;
    integer i;
    always @* begin
        shifted = window;
        for (i = $clog2(WORD_UNITS) - 1; i >= 0; i = i - 1) if (beat_end[i]) shifted = shifted >> (UNIT_BITS << i);
    end
    assign beat_data = shifted[BEAT_BITS-1:0];

    wire has_beat = beat_end < WORD[PLACE_BITS-1:0];
    wire ends_row = is_last && has_beat && beat_end >= row_end;
    wire [PLACE_BITS-1:0] next_end = has_beat ? beat_end + BEAT[PLACE_BITS-1:0] : beat_end;
    wire ends_word, may_step;
    generate
        if (BEAT_UNITS < WORD_UNITS) begin : narrow
            assign ends_word = beat_end >= WORD[PLACE_BITS-1:0] - BEAT[PLACE_BITS-1:0];
            assign may_step = beat_ready;
        end else begin : wide
            assign ends_word = 1'b1;
            // The bus sets the pace here, so a word in which no beat ends does not wait for the stage.
            assign may_step = beat_ready || (BEAT_UNITS > WORD_UNITS && !has_beat);
        end
    endgenerate

    wire steps = busy && may_step;
    assign beat_valid = busy && has_beat;
    assign word_ready = !busy || (may_step && (is_last ? ends_row : ends_word));
    // A row's last beat can reach past its last word. Words that hold anything at all then push it into place.
    wire pads = steps && is_last && ends_word;

    always @(posedge aclk) begin
        if (word_ready ? word_valid : pads) window <= next_window;
        if (steps) beat_end <= ends_word ? next_end - WORD[PLACE_BITS-1:0] : next_end;
        if (pads) row_end <= {PLACE_BITS{1'b0}};
        if (word_ready) begin
            busy <= word_valid;
            row_end <= word_row_end;
            if (word_valid) is_last <= word_last;
            if (is_last) beat_end <= word_beat_end;
        end
        if (!aresetn) {busy, is_last} <= 2'b01;
    end
endmodule
