"""Process trees and other block-structured nets, checked without a search over markings."""
