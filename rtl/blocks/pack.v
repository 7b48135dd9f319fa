// Packs beats of any size into the bus words of a row's bursts, at any alignment, and passes each burst's request on
// once all its words are made. Beats and words are counted in units: an element, or half of one wider than the bus.
module sluice_pack #(
    parameter UNIT_BITS = 8,
    parameter WORD_UNITS = 16,  // a power of 2
    parameter BEAT_UNITS = 3,
    parameter LENGTH_BITS = 4,
    parameter REQUEST_BITS = 32,
    parameter PLACE_BITS = $clog2(WORD_UNITS + BEAT_UNITS)
) (
    input  wire                            aclk,
    input  wire                            aresetn,
    input  wire [        REQUEST_BITS-1:0] burst_request,
    input  wire [         LENGTH_BITS-1:0] burst_length,  // words, less 1
    input  wire                            burst_first,   // of its row
    input  wire                            burst_last,
    input  wire [          PLACE_BITS-1:0] burst_place,   // if first: `place` for the row's first word and beat
    input  wire [          PLACE_BITS-1:0] burst_spare,   // the units of its last word that lie past the row
    input  wire                            burst_valid,
    output wire                            burst_ready,
    input  wire [BEAT_UNITS*UNIT_BITS-1:0] beat_data,
    input  wire                            beat_valid,
    output wire                            beat_ready,
    output wire [WORD_UNITS*UNIT_BITS-1:0] word_data,
    output wire                            word_valid,
    input  wire                            word_ready,
    output reg  [        REQUEST_BITS-1:0] request_data,
    output reg                             request_valid,
    input  wire                            request_ready,
    output reg                             busy
);
    localparam WORD_BITS = WORD_UNITS * UNIT_BITS, BEAT_BITS = BEAT_UNITS * UNIT_BITS;
    localparam [31:0] WORD = WORD_UNITS, BEAT = BEAT_UNITS, EXCESS = BEAT > WORD ? BEAT - WORD : 1;
    localparam [LENGTH_BITS-1:0] NONE = 0, ONE = 1;

    // The unit of the beat, or of those after it, that belongs in the word's last unit.
    reg [PLACE_BITS-1:0] place;

    // ---- Data: the beat's units as they lie in this word, and in the next ----

    wire [WORD_BITS-1:0] here, beyond;
    integer i;
    generate
        if (BEAT_UNITS <= WORD_UNITS) begin : narrow
            // The beat repeats across the word, so a rotation within its own size is enough.
            localparam RING_UNITS = 1 << $clog2(BEAT_UNITS), RING_BITS = RING_UNITS * UNIT_BITS;
            reg [RING_BITS-1:0] ring;
            always @* begin
                ring = {RING_BITS{1'b0}};
                ring[BEAT_BITS-1:0] = beat_data;
                ring = ring >> UNIT_BITS | ring << RING_BITS - UNIT_BITS;
                for (i = 0; i < $clog2(RING_UNITS); i = i + 1)
                    if (place[i]) ring = ring >> (UNIT_BITS << i) | ring << RING_BITS - (UNIT_BITS << i);
            end
            assign here = {WORD_UNITS / RING_UNITS{ring}};
            assign beyond = here;
        end else begin : wide
            reg [BEAT_BITS+WORD_BITS-1:0] shifted;
            always @* begin
                shifted = {beat_data, {WORD_BITS{1'b0}}} >> UNIT_BITS;
                for (i = PLACE_BITS - 1; i >= 0; i = i - 1) if (place[i]) shifted = shifted >> (UNIT_BITS << i);
            end
            assign {beyond, here} = shifted[2*WORD_BITS-1:0];
        end
    endgenerate

    wire steps;  // the beat is put into the word
    wire fills;  // and completes it
    wire [WORD_UNITS-1:0] is_gathered = {WORD_UNITS{1'b1}} >> 1 >> place;
    genvar u;
    generate
        for (u = 0; u < WORD_UNITS; u = u + 1) begin : unit
            localparam AT = u * UNIT_BITS;
            reg [UNIT_BITS-1:0] gathered;  // from an earlier beat
            assign word_data[AT+:UNIT_BITS] = is_gathered[u] ? gathered : here[AT+:UNIT_BITS];
            always @(posedge aclk)
                if (steps && (fills || !is_gathered[u])) gathered <= fills ? beyond[AT+:UNIT_BITS] : here[AT+:UNIT_BITS];
        end
    endgenerate

    // ---- Control ----

    reg [REQUEST_BITS-1:0] request;
    reg [LENGTH_BITS-1:0] left;
    reg [PLACE_BITS-1:0] last_spare;
    reg [PLACE_BITS-1:0] spare, bound;  // the units of this word past the row, and BEAT more than that
    reg ends_burst, is_last;

    wire ends_row = ends_burst && is_last;
    wire is_whole = place < spare;  // earlier beats have filled the word
    assign fills = place < bound;
    // The beat also fills the word after this one.
    wire has_more = BEAT_UNITS > WORD_UNITS && !ends_row && place < EXCESS[PLACE_BITS-1:0];

    wire may_step = busy && word_ready && (!request_valid || !ends_burst || request_ready);
    assign steps = may_step && (beat_valid || is_whole);
    assign word_valid = steps && fills;
    assign beat_ready = may_step && !is_whole && !has_more;
    assign burst_ready = !busy || (word_valid && ends_burst);

    wire [PLACE_BITS-1:0] next_spare = burst_ready ? burst_spare : last_spare;
    wire next_ends_burst = burst_ready ? burst_length == NONE : left == ONE;

    always @(posedge aclk) begin
        if (steps)
            place <= place + (fills ? WORD[PLACE_BITS-1:0] : {PLACE_BITS{1'b0}})
                           - (has_more ? {PLACE_BITS{1'b0}} : BEAT[PLACE_BITS-1:0]);
        if (burst_ready || word_valid) begin
            left <= burst_ready ? burst_length : left - ONE;
            ends_burst <= next_ends_burst;
            spare <= next_ends_burst ? next_spare : {PLACE_BITS{1'b0}};
            bound <= next_ends_burst ? next_spare + BEAT[PLACE_BITS-1:0] : BEAT[PLACE_BITS-1:0];
        end
        if (burst_ready) begin
            {busy, is_last, last_spare, request} <= {burst_valid, burst_last, burst_spare, burst_request};
            if (burst_valid && burst_first) place <= burst_place;
        end
        if (!request_valid || request_ready) {request_valid, request_data} <= {word_valid && ends_burst, request};
        if (!aresetn) {busy, request_valid} <= 2'b00;
    end
endmodule
