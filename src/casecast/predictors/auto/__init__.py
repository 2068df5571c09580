"""The default method: boosted trees and small networks, blended on validation cases."""
