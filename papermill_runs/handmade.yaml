# The tests of 23_a_handmade_adder, which trains nothing.
notebook: 23_a_handmade_adder
