"""What the layer does under pytest. `_deepeval_ext_pytest.py` registers it once the package has been imported."""
