"""gecflow's own decoding methods, written as a plug-in's would be. None imports torch or `Setting`."""
